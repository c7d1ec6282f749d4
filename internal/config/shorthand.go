package config

import (
	"reflect"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
)

// shorthandAt returns the key for which a text may stand in the section at a path, or "".
func shorthandAt(path []string) string {
	t := reflect.TypeFor[Config]()
	for _, name := range path {
		t = typeBelow(t, name)
	}
	if s, ok := reflect.New(t).Interface().(setting.Shorthander); ok {
		return s.Shorthand()
	}
	return ""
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
	key := shorthandAt(path)
	if key == "" {
		return text, nil
	}
	short := nodeAt(text, nil).At(path)
	if short == nil || short.Kind != json5.String {
		return text, nil
	}
	return json5.Set(FileName, text, append(path[:len(path):len(path)], key), text[short.Start:short.End])
}
