package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/suggest"
)

const overridePrefix = "CHELA__"

// override applies every CHELA__ variable to the tree.
func (d *decoder) override(root *json5.Node) {
	for _, name := range slices.Sorted(maps.Keys(d.config.Vars)) {
		value := d.config.Vars[name]
		if !strings.HasPrefix(strings.ToUpper(name), overridePrefix) || value == "" {
			continue
		}
		at := json5.Position{File: name}
		if _, err := overridden(root, reflect.TypeFor[Config](), strings.Split(name[len(overridePrefix):], "__"), value, at); err != nil {
			d.fail(at, "", err)
		}
	}
}

// overridden returns n, of type t, with the value at path replaced. n may be nil.
func overridden(n *json5.Node, t reflect.Type, path []string, value string, at json5.Position) (*json5.Node, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if len(path) == 0 {
		return literal(t, value, at)
	}
	if n == nil || n.Kind != kindOf(t) {
		short := n
		n = &json5.Node{Kind: kindOf(t), Position: at}
		if s, ok := reflect.New(t).Interface().(setting.Shorthander); ok && short != nil {
			put(n, json5.Member{Key: s.Shorthand(), Value: short})
		}
	}
	var key string
	var err error
	switch t.Kind() {
	case reflect.Struct:
		names, fields := keys(t)
		key = match(path[0], names)
		if key == "" {
			return nil, fmt.Errorf("unknown key %s; %s", path[0], suggest.Choice(path[0], names))
		}
		t = fields[key].Type
	case reflect.Map:
		var names []string
		for _, m := range n.Members {
			names = append(names, m.Key)
		}
		key = match(path[0], names)
		if key == "" {
			key = strings.ToLower(path[0])
		}
		t = t.Elem()
	case reflect.Slice:
		i, err := strconv.Atoi(path[0])
		if err != nil || i < 0 || i > len(n.Items) {
			return nil, fmt.Errorf("%s must be a position in the list, from 0 to %d", path[0], len(n.Items))
		}
		if i == len(n.Items) {
			n.Items = append(n.Items, &json5.Node{})
		}
		item, err := overridden(n.Items[i], t.Elem(), path[1:], value, at)
		if err == nil {
			n.Items[i] = item
		}
		return n, err
	default:
		return nil, errors.New("there is no key " + path[0] + " below a plain value")
	}
	child, err := overridden(n.Get(key), t, path[1:], value, at)
	if err == nil {
		put(n, json5.Member{Key: key, Value: child, Position: at})
	}
	return n, err
}

// match finds the name that word spells in any letter case, with or without separators.
func match(word string, names []string) string {
	bare := strings.NewReplacer("_", "", "-", "")
	for _, name := range names {
		if strings.EqualFold(bare.Replace(name), bare.Replace(word)) {
			return name
		}
	}
	return ""
}

// literal reads a variable as a value of type t. Lists and maps are JSON5, or
// "a,b" and "key:value,key:value".
func literal(t reflect.Type, value string, at json5.Position) (*json5.Node, error) {
	text := func(s string) *json5.Node { return &json5.Node{Kind: json5.String, Text: s, Position: at} }
	n := &json5.Node{Kind: kindOf(t), Position: at}
	switch {
	case n.Kind >= json5.Array && (value[0] == '[' || value[0] == '{'):
		return json5.Parse(at.File, value)
	case t.Kind() == reflect.Slice:
		for item := range strings.SplitSeq(value, ",") {
			n.Items = append(n.Items, text(strings.TrimSpace(item)))
		}
	case t.Kind() == reflect.Map:
		for pair := range strings.SplitSeq(value, ",") {
			key, item, ok := strings.Cut(pair, ":")
			if !ok {
				return nil, errors.New("expected key:value pairs or a JSON object")
			}
			put(n, json5.Member{Key: strings.TrimSpace(key), Value: text(strings.TrimSpace(item)), Position: at})
		}
	default:
		return text(value), nil
	}
	return n, nil
}
