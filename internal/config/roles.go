package config

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/chela-agent/chela/internal/safety/policy"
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

// UnknownRoles lists the keys that name a role which is not defined.
func (c *Config) UnknownRoles() (faults []string) {
	roles := policy.BuiltinRoles()
	for name := range c.Permissions.Roles {
		roles[name] = policy.Rights{}
	}
	for key, role := range c.NamedRoles() {
		if err := roles.Check(role); err != nil {
			faults = append(faults, key+": "+err.Error())
		}
	}
	slices.Sort(faults)
	return faults
}
