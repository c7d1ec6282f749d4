package config

import (
	"reflect"
	"slices"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
)

// longhand returns a value of type t as an object, if it is a text that stands for one of t's
// keys. Any other value, nil too, is returned as it is.
func longhand(n *json5.Node, t reflect.Type) *json5.Node {
	if n == nil || n.Kind != json5.String {
		return n
	}
	if s, ok := reflect.New(t).Interface().(setting.Shorthander); ok {
		return &json5.Node{Kind: json5.Object, Position: n.Position, Members: []json5.Member{{Key: s.Shorthand(), Value: n, Position: n.Position}}}
	}
	return n
}

func typeAt(path []string) reflect.Type {
	t := reflect.TypeFor[Config]()
	for _, name := range path {
		t = typeBelow(t, name)
	}
	return t
}

// typeBelow returns the type of a key or an item of t, which is any for one that t does not have.
func typeBelow(t reflect.Type, name string) reflect.Type {
	below := reflect.TypeFor[any]()
	if t.Kind() == reflect.Map || t.Kind() == reflect.Slice {
		below = t.Elem()
	} else if t.Kind() == reflect.Struct {
		if _, fields := keys(t); fields[name].Type != nil {
			below = fields[name].Type
		}
	}
	for below.Kind() == reflect.Pointer {
		below = below.Elem()
	}
	return below
}

// spelledOut returns text with the section at a path as an object, if it is written as one of
// its keys, such as a model without fallbacks. Setting another key would otherwise drop that one.
func spelledOut(text string, path []string) (string, error) {
	short := nodeAt(text, nil).At(path)
	long := longhand(short, typeAt(path))
	if long == short {
		return text, nil
	}
	return json5.Set(FileName, text, append(slices.Clip(path), long.Members[0].Key), text[short.Start:short.End])
}
