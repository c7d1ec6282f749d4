package rpc

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A Description is what the reference says of a method.
type Description struct {
	Name      string   `json:"name"`
	Scope     Scope    `json:"scope"`
	AnyRole   bool     `json:"anyRole"`
	AnyPerson bool     `json:"anyPerson,omitzero"`
	Summary   string   `json:"summary"`
	Params    []string `json:"params"`
	// Result lists the result's keys, or those of its items if List is set.
	Result []string `json:"result"`
	List   bool     `json:"list"`
}

// Describe returns the descriptions of all methods, by name.
func (t Table) Describe() (all []Description) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		e := t[name]
		d := Description{Name: name, Scope: e.Scope, AnyRole: e.AnyRole, AnyPerson: e.AnyPerson, Summary: e.Summary, Params: keys(e.params), Result: keys(e.result)}
		if e.result.Kind() == reflect.Slice {
			d.Result = keys(e.result.Elem())
			d.List = len(d.Result) > 0
		}
		all = append(all, d)
	}
	return all
}

// Reference writes descriptions as a Markdown table.
func Reference(methods []Description) string {
	code := func(names []string) string {
		if len(names) == 0 {
			return ""
		}
		return "`" + strings.Join(names, "`, `") + "`"
	}
	var page strings.Builder
	page.WriteString("| Method | Scope | Does | Parameters | Result |\n|---|---|---|---|---|\n")
	for _, m := range methods {
		scope, result := strings.TrimPrefix(m.Scope, "operator."), code(m.Result)
		if m.AnyRole {
			scope += ", any role"
		} else if m.AnyPerson {
			scope += ", anyone signed in from a chat"
		}
		if m.List {
			result = "A list of " + result
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s | %s |\n", m.Name, scope, m.Summary, code(m.Params), result)
	}
	return page.String()
}
