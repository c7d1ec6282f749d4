package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
)

// registered is a tool with what is derived from its schema, once.
type registered struct {
	*tool.Tool
	// spec is what the prompt has of the tool.
	spec      llm.ToolSpec
	shortcuts []*shortcut
	validator func() (*jsonschema.Resolved, error)
}

func register(t *tool.Tool) (*registered, error) {
	schema, err := shownSchema(t).MarshalJSON()
	if err != nil {
		return nil, err
	}
	r := &registered{
		Tool:      t,
		spec:      llm.ToolSpec{Name: t.Name, Description: t.Description, Schema: schema, Example: t.Example},
		validator: sync.OnceValues(func() (*jsonschema.Resolved, error) { return t.Schema.Resolve(nil) }),
	}
	for _, s := range t.Shortcuts {
		form, err := register(&tool.Tool{Name: s.Name, Description: s.Description, Schema: s.Schema, Synonyms: s.Synonyms, Example: s.Example, Closed: true})
		if err != nil {
			return nil, err
		}
		r.shortcuts = append(r.shortcuts, &shortcut{registered: form, of: r, offered: s.Offered, expand: s.Expand})
	}
	return r, nil
}

// shownSchema returns a tool's schema with only the parameters that the prompt describes.
func shownSchema(t *tool.Tool) *jsonschema.Schema {
	if t.Shown == nil {
		return t.Schema
	}
	shown := *t.Schema
	shown.Properties, shown.PropertyOrder = maps.Clone(shown.Properties), t.Shown
	maps.DeleteFunc(shown.Properties, func(name string, _ *jsonschema.Schema) bool { return !slices.Contains(t.Shown, name) })
	return &shown
}

// repeatable reports whether a call that was cut short may run again.
func (r *registered) repeatable() bool { return r.ReadOnly || r.Resumable }

// manual describes the tool with all of its parameters.
func (r *registered) manual() string {
	schema, _ := r.Schema.MarshalJSON() // Registering would have failed.
	return fmt.Sprintf("%s: %s\nParameters: %s\n%s", r.Name, r.Description, schema, r.rightCall())
}

// rightCall shows a call in words. A model would copy the markup of one into its reply.
func (r *registered) rightCall() string {
	return fmt.Sprintf("A right call of %s has arguments like %s", r.Name, cmp.Or(r.Example.Args, sample(r.Schema)))
}

// sample makes up a value of a schema's shape. An object gets its required members.
func sample(s *jsonschema.Schema) string {
	switch {
	case s == nil:
	case len(s.Enum) > 0:
		value, _ := codec.Marshal(s.Enum[0]) // It came from JSON.
		return string(value)
	case s.Type == "object":
		var members []string
		for _, name := range s.Required {
			members = append(members, fmt.Sprintf("%q: %s", name, sample(s.Properties[name])))
		}
		return "{" + strings.Join(members, ", ") + "}"
	case s.Type == "array":
		return "[" + sample(s.Items) + "]"
	case s.Type == "integer", s.Type == "number":
		return "1"
	case s.Type == "boolean":
		return "true"
	}
	return `"..."`
}
