package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
)

const maxFields = 20

// A field is one thing that a server's form asks for.
type field struct {
	Name     string             `json:"name"`
	Schema   *jsonschema.Schema `json:"schema"`
	Required bool               `json:"required"`
}

// fieldsOf returns the fields of a form, the required ones first.
func fieldsOf(requested any) (fields []field, err error) {
	var form jsonschema.Schema
	if data, err := codec.Marshal(requested); err != nil || requested != nil && form.UnmarshalJSON(data) != nil {
		return nil, errors.New("its form cannot be read")
	}
	if len(form.Properties) > maxFields {
		return nil, fmt.Errorf("its form has more than %d fields", maxFields)
	}
	for _, name := range slices.Concat(form.Required, slices.Sorted(maps.Keys(form.Properties))) {
		if schema := form.Properties[name]; schema != nil {
			fields = append(fields, field{name, schema, slices.Contains(form.Required, name)})
			delete(form.Properties, name)
		}
	}
	return fields, nil
}

// An option is a value that a field can have, with its name for people.
type option struct {
	label string
	value any
}

// options returns the values of which the field takes one, or as a list several. Other fields have none.
func (f field) options() (options []option) {
	s := cmp.Or(f.Schema.Items, f.Schema)
	if s.Type == "boolean" {
		return []option{{"Yes", true}, {"No", false}}
	}
	names, _ := s.Extra["enumNames"].([]any)
	for i, value := range s.Enum {
		if options = append(options, option{fmt.Sprint(value), value}); len(names) == len(s.Enum) {
			options[i].label = fmt.Sprint(names[i])
		}
	}
	for _, one := range slices.Concat(s.OneOf, s.AnyOf) {
		if one != nil && one.Const != nil {
			options = append(options, option{cmp.Or(one.Title, fmt.Sprint(*one.Const)), *one.Const})
		}
	}
	return options
}

// parse returns the value that a person has typed, or says what is wrong with it.
func (f field) parse(text string) (value any, err error) {
	switch text = strings.TrimSpace(text); {
	case f.Schema.Type == "array":
		var values []any
		for part := range strings.SplitSeq(text, ",") {
			one, err := f.pick(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			values = append(values, one)
		}
		value = values
	case len(f.options()) > 0:
		return f.pick(text)
	case f.Schema.Type == "number" || f.Schema.Type == "integer":
		if value, err = strconv.ParseFloat(text, 64); err != nil {
			return nil, errors.New("it takes a number, such as 3 or 2.5")
		}
	default:
		value = text
	}
	resolved, err := f.Schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return value, resolved.Validate(value)
}

func (f field) pick(text string) (any, error) {
	var labels []string
	for _, o := range f.options() {
		if strings.EqualFold(o.label, text) || strings.EqualFold(fmt.Sprint(o.value), text) {
			return o.value, nil
		}
		labels = append(labels, o.label)
	}
	return nil, errors.New("it takes " + strings.Join(labels, ", "))
}
