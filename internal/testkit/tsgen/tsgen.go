// Package tsgen writes TypeScript declarations for the JSON that package codec makes of Go types.
package tsgen

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/base/codec"
)

// A Generator collects a declaration for each named type that it is asked about.
type Generator struct {
	// Custom gives the TypeScript of types whose JSON reflection cannot tell, such as
	// enums. A type with a JSON marshaller of its own must be here.
	Custom map[reflect.Type]string

	owners       map[string]reflect.Type
	declarations map[string]string
	err          error
}

// New returns a generator that has declared nothing yet.
func New() *Generator {
	return &Generator{Custom: map[reflect.Type]string{}, owners: map[string]reflect.Type{}, declarations: map[string]string{}}
}

// Declarations returns the types that [Generator.Type] has referred to, and any that it could not describe as an error.
func (g *Generator) Declarations() (string, error) {
	var text strings.Builder
	text.WriteString("export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };\n")
	for _, name := range slices.Sorted(maps.Keys(g.declarations)) {
		fmt.Fprintf(&text, "\nexport type %s = %s;\n", name, g.declarations[name])
	}
	return text.String(), g.err
}

// Type returns the TypeScript expression for t.
func (g *Generator) Type(t reflect.Type) string {
	if custom, ok := g.Custom[t]; ok {
		return g.declare(t, func() string { return custom })
	}
	switch {
	case t == reflect.TypeFor[codec.Raw](), t.Kind() == reflect.Interface:
		return "Json"
	case t == reflect.TypeFor[time.Time]():
		return "string"
	case t.Kind() == reflect.Pointer:
		return g.Type(t.Elem()) + " | null"
	case implements[json.Marshaler](t), implements[json.MarshalerTo](t), t == reflect.TypeFor[time.Duration]():
		return g.fail("%s is not encoded as its kind is: give its TypeScript in Custom", t)
	case implements[encoding.TextMarshaler](t), t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case isNumber(t):
		return "number"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return g.list(t.Elem())
	case t.Kind() == reflect.Map:
		return "{ [key: string]: " + g.Type(t.Elem()) + " }"
	case t.Kind() == reflect.Struct:
		return g.declare(t, func() string { return g.object(t) })
	}
	return g.fail("%s has no JSON", t)
}

// list never includes null, because codec writes a nil slice as an empty one.
func (g *Generator) list(item reflect.Type) string {
	switch {
	case item == reflect.TypeFor[byte]():
		return "string"
	case item.Kind() == reflect.Pointer:
		return "(" + g.Type(item) + ")[]"
	}
	return g.Type(item) + "[]"
}

// declare names t after its package and its Go name. An unnamed or generic type is written in place.
func (g *Generator) declare(t reflect.Type, body func() string) string {
	if t.Name() == "" || strings.Contains(t.Name(), "[") {
		return body()
	}
	name, prefix := capitalize(t.Name()), capitalize(path.Base(t.PkgPath()))
	if !strings.HasPrefix(name, prefix) {
		name = prefix + name
	}
	switch owner := g.owners[name]; owner {
	case t:
	case nil:
		// The name is taken before the body is written, so that a type may contain itself.
		g.owners[name] = t
		g.declarations[name] = body()
	default:
		return g.fail("%s and %s would both be named %s: rename one", owner, t, name)
	}
	return name
}

func (g *Generator) fail(format string, args ...any) string {
	g.err = errors.Join(g.err, fmt.Errorf(format, args...))
	return "never"
}

func implements[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

func isNumber(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return zero.CanInt() || zero.CanUint() || zero.CanFloat()
}

func capitalize(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
