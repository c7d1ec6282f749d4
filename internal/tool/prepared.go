package tool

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
	"github.com/chela-agent/chela/internal/turn"
)

// A Prepared tool has what is derived from its schema, which is worked out once.
type Prepared struct {
	*Tool
	// Spec is what the prompt has of the tool.
	Spec llm.ToolSpec
	// Forms are its shortcuts.
	Forms     []*Form
	validator func() (*jsonschema.Resolved, error)
}

// Prepare prepares one tool.
func Prepare(t *Tool) (*Prepared, error) {
	schema, err := shownSchema(t).MarshalJSON()
	if err != nil {
		return nil, err
	}
	r := &Prepared{
		Tool:      t,
		Spec:      llm.ToolSpec{Name: t.Name, Description: t.Description, Schema: schema, Example: t.Example},
		validator: sync.OnceValues(func() (*jsonschema.Resolved, error) { return t.Schema.Resolve(nil) }),
	}
	for _, s := range t.Shortcuts {
		form, err := Prepare(&Tool{Name: s.Name, Description: s.Description, Schema: s.Schema, Synonyms: s.Synonyms, Example: s.Example, Closed: true})
		if err != nil {
			return nil, err
		}
		r.Forms = append(r.Forms, &Form{Prepared: form, Of: r, Offered: s.Offered, Expand: s.Expand})
	}
	return r, nil
}

// shownSchema returns a tool's schema with only the parameters that the prompt describes.
func shownSchema(t *Tool) *jsonschema.Schema {
	if t.Shown == nil {
		return t.Schema
	}
	shown := *t.Schema
	shown.Properties, shown.PropertyOrder = maps.Clone(shown.Properties), t.Shown
	maps.DeleteFunc(shown.Properties, func(name string, _ *jsonschema.Schema) bool { return !slices.Contains(t.Shown, name) })
	return &shown
}

// Repeatable reports whether a call that was cut short may run again.
func (r *Prepared) Repeatable() bool { return r.ReadOnly || r.Resumable }

// Manual describes the tool with all of its parameters.
func (r *Prepared) Manual() string {
	schema, _ := r.Schema.MarshalJSON() // Registering would have failed.
	return fmt.Sprintf("%s: %s\nParameters: %s\n%s", r.Name, r.Description, schema, r.RightCall())
}

// RightCall shows a call in words. A model would copy the markup of one into its reply.
func (r *Prepared) RightCall() string {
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

// Validate checks arguments against the schema.
func (r *Prepared) Validate(args codec.Raw) error {
	validator, err := r.validator()
	if err != nil {
		return err
	}
	var instance any
	if err := codec.Unmarshal(args, &instance); err != nil {
		return err
	}
	return validator.Validate(instance)
}

// A Form is a prepared [Shortcut]. What it embeds describes and checks a call, and cannot be run.
type Form struct {
	*Prepared
	Of      *Prepared
	Offered func(*turn.Turn) bool
	Expand  func(codec.Raw) (codec.Raw, error)
}

// PolicyName returns the name by which policy knows the shortcut.
func (f *Form) PolicyName() string { return f.Of.Name + ShortcutSeparator + f.Name }
