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
			return nil, errors.New("it takes " + f.wants())
		}
	default:
		value = text
	}
	resolved, err := f.Schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	if resolved.Validate(value) != nil {
		return nil, errors.New("it takes " + f.wants())
	}
	return value, nil
}

// wants says in words what can be typed for the field.
func (f field) wants() string {
	s := f.Schema
	switch s.Type {
	case "integer":
		return "a whole number in digits" + between(s.Minimum, s.Maximum, "")
	case "number":
		return "a number in digits" + between(s.Minimum, s.Maximum, "")
	case "array":
		return "options with commas between them" + between(s.MinItems, s.MaxItems, " of them")
	}
	forms := map[string]string{"email": "a mail address", "uri": "a web address", "date": "a date such as 2027-01-31", "date-time": "a time such as 2027-01-31T09:00:00Z"}
	text := cmp.Or(forms[s.Format], "a text") + between(s.MinLength, s.MaxLength, " characters")
	if s.Pattern != "" {
		text += ", in the form " + s.Pattern
	}
	return text
}

func between[N int | float64](least, most *N, unit string) string {
	switch {
	case least != nil && most != nil:
		return fmt.Sprintf(", %v to %v%s", *least, *most, unit)
	case least != nil:
		return fmt.Sprintf(", at least %v%s", *least, unit)
	case most != nil:
		return fmt.Sprintf(", at most %v%s", *most, unit)
	}
	return ""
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
