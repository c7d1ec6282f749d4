package tsgen

import (
	"cmp"
	"fmt"
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A member is a key of a JSON object.
type member struct {
	name     string
	typ      reflect.Type
	optional bool
	// depth counts the embedded structs that lie between the object and the field.
	depth int
}

func (g *Generator) object(t reflect.Type) string {
	members := g.members(t, 0, false)
	if len(members) == 0 {
		return "Record<string, never>"
	}
	var text strings.Builder
	for i, m := range members {
		if slices.ContainsFunc(members, func(other member) bool { return other.name == m.name && other.depth < m.depth }) {
			continue
		}
		if slices.ContainsFunc(members[:i], func(other member) bool { return other.name == m.name && other.depth == m.depth }) {
			return g.fail("%s has two fields named %q: rename one", t, m.name)
		}
		key := m.name
		if !token.IsIdentifier(key) && !token.IsKeyword(key) {
			key = strconv.Quote(key)
		}
		if m.optional {
			key += "?"
		}
		fmt.Fprintf(&text, "  %s: %s;\n", key, g.nested(m.typ))
	}
	return "{\n" + text.String() + "}"
}

// nested returns the expression for t, indented to stand inside an object.
func (g *Generator) nested(t reflect.Type) string {
	return strings.ReplaceAll(g.Type(t), "\n", "\n  ")
}

// members lists the fields of t and of the structs that it embeds, including those that a shallower field hides.
func (g *Generator) members(t reflect.Type, depth int, optional bool) (all []member) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		isPointer, target := field.Type.Kind() == reflect.Pointer, field.Type
		if isPointer {
			target = target.Elem()
		}
		if tag == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		if target.Kind() == reflect.Struct && (field.Anonymous && name == "" || options == "inline") {
			all = append(all, g.members(target, depth+1, optional || isPointer)...)
			continue
		}
		m := member{cmp.Or(name, field.Name), field.Type, optional, depth}
		for option := range strings.SplitSeq(options, ",") {
			switch option {
			case "":
			case "omitzero":
				m.typ, m.optional = target, true
			case "omitempty":
				// Version 2 of the JSON package never takes 0 or false for empty.
				m.typ = target
				m.optional = m.optional || !isNumber(field.Type) && field.Type.Kind() != reflect.Bool
			default:
				g.fail("%s.%s has the JSON option %q, which tsgen must be taught", t, field.Name, option)
			}
		}
		all = append(all, m)
	}
	return all
}
