package config

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/setting"
)

// Schema returns the JSON Schema of chela.json, with its defaults. A secret is marked
// writeOnly. It does not know that any value may be written as "${VAR}".
func Schema() *jsonschema.Schema {
	v := reflect.New(reflect.TypeFor[Config]()).Elem()
	applyDefaults(v)
	s := schemaOf(v, "")
	s.Schema = "https://json-schema.org/draft/2020-12/schema"
	return s
}

func schemaOf(v reflect.Value, tag reflect.StructTag) *jsonschema.Schema {
	t := v.Type()
	element := func() *jsonschema.Schema {
		fresh := reflect.New(t.Elem()).Elem()
		applyDefaults(fresh)
		return schemaOf(fresh, tag)
	}
	s := &jsonschema.Schema{}
	switch {
	case t == reflect.TypeFor[setting.Secret]():
		return &jsonschema.Schema{Types: []string{"string", "object"}, WriteOnly: true}
	case isText(t):
		s.Types = []string{"string", "number"}
	case t.Kind() == reflect.Pointer:
		return element()
	case t.Kind() == reflect.Interface:
		return s
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: element()}
	case t.Kind() == reflect.Slice:
		s.Type, s.Items = "array", element()
	case t.Kind() == reflect.Struct:
		names, fields := keys(t)
		s.Type, s.Properties, s.PropertyOrder = "object", map[string]*jsonschema.Schema{}, names
		for name, field := range fields {
			if field.Tag.Get("inherits") == "" {
				s.Properties[name] = schemaOf(v.FieldByIndex(field.Index), field.Tag)
			}
		}
		for name, field := range fields {
			if field.Tag.Get("inherits") != "" {
				// This field holds accounts, each of which takes its service's other keys.
				s.PropertyOrder = slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
				s.Properties[name] = &jsonschema.Schema{Type: "object", AdditionalProperties: s.CloneSchemas()}
				s.PropertyOrder = names
			}
		}
		if _, short := v.Addr().Interface().(setting.Shorthander); short {
			s.Type, s.Types = "", []string{"object", "string"}
		}
		return s
	default:
		constrain(s, v, tag)
	}
	if !v.IsZero() {
		// A plain value holds only JSON's types, so it always encodes.
		data, _ := codec.Marshal(plain(v, ""))
		s.Default = data
	}
	return s
}

func constrain(s *jsonschema.Schema, v reflect.Value, tag reflect.StructTag) {
	switch {
	case v.Kind() == reflect.Bool:
		s.Type = "boolean"
	case v.CanInt():
		s.Type = "integer"
	case v.CanFloat():
		s.Type = "number"
	case tag.Get("enum") != "":
		s.Type = "string"
		for choice := range strings.SplitSeq(tag.Get("enum"), ",") {
			s.Enum = append(s.Enum, choice)
		}
	default:
		// Ids are often written as numbers.
		s.Types = []string{"string", "number"}
	}
	if low, err := strconv.ParseFloat(tag.Get("min"), 64); err == nil {
		s.Minimum = &low
	}
	if high, err := strconv.ParseFloat(tag.Get("max"), 64); err == nil {
		s.Maximum = &high
	}
}

// isText reports whether a type has its own way of being written.
func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
