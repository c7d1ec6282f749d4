package config

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/lazy"
)

// namesSecret matches the keys of free-form settings whose values are masked.
var namesSecret = lazy.Regexp(`(?i)(key|token|secret|password)$`)

// decodeAny reads a value that has no schema, and is not null.
func (d *decoder) decodeAny(n *json5.Node, path string) any {
	switch n.Kind {
	case json5.Object:
		return d.fresh(n, reflect.TypeFor[map[string]any](), path, "").Interface()
	case json5.Array:
		return d.fresh(n, reflect.TypeFor[[]any](), path, "").Interface()
	case json5.Bool:
		return d.fresh(n, reflect.TypeFor[bool](), path, "").Interface()
	}
	if whole, err := strconv.ParseInt(n.Text, 10, 64); n.Kind == json5.Number && err == nil {
		// The number may be an id that is too long for a float.
		return whole
	} else if n.Kind == json5.Number {
		return d.fresh(n, reflect.TypeFor[float64](), path, "").Interface()
	}
	text := d.fresh(n, reflect.TypeFor[string](), path, "").String()
	if namesSecret().MatchString(path) {
		d.config.Secrets = append(d.config.Secrets, text)
	}
	return text
}

// IsSet reports whether the key at a dotted path has a value other than false, 0 or "".
func (c *Config) IsSet(path string) bool {
	v := reflect.ValueOf(c).Elem()
	for key := range strings.SplitSeq(path, ".") {
		switch v.Kind() {
		case reflect.Struct:
			_, fields := keys(v.Type())
			field, ok := fields[key]
			if !ok {
				return false
			}
			v = v.FieldByIndex(field.Index)
		case reflect.Map:
			v = v.MapIndex(reflect.ValueOf(key).Convert(v.Type().Key()))
		default:
			return false
		}
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
	}
	return v.IsValid() && !v.IsZero()
}
