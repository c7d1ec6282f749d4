package config

import (
	"reflect"
	"strconv"

	"github.com/chela-agent/chela/internal/turn"
)

// NamedRoles returns each key whose value is a role, with that role.
func (c *Config) NamedRoles() map[string]turn.Role {
	named := map[string]turn.Role{}
	var walk func(v reflect.Value, path string)
	walk = func(v reflect.Value, path string) {
		switch t := v.Type(); {
		case v.IsZero():
		case t == reflect.TypeFor[turn.Role]():
			named[path] = turn.Role(v.String())
		case t.Kind() == reflect.Pointer:
			walk(v.Elem(), path)
		case t.Kind() == reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i), join(path, strconv.Itoa(i)))
			}
		case t.Kind() == reflect.Map:
			for key, value := range v.Seq2() {
				walk(value, join(path, key.String()))
			}
		case t.Kind() == reflect.Struct && !isText(t):
			_, fields := keys(t)
			for name, field := range fields {
				walk(v.FieldByIndex(field.Index), join(path, name))
			}
		}
	}
	walk(reflect.ValueOf(c), "")
	return named
}
