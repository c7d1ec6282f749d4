package chela

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A Tool is an action that the model may ask for. Its calls pass the same gate as those
// of built-in tools, but it runs in the program's own process, outside the sandbox.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema that the arguments are checked against.
	Schema json.RawMessage
	// Run returns the text for the model, which is also told of an error.
	Run func(ctx context.Context, args json.RawMessage) (string, error)

	// Roles get the tool besides the owner and the roles that list it.
	Roles []string
	// ReadOnly says that running it twice is harmless. Such calls run side by side, and
	// again after a crash. All others run at most once.
	ReadOnly bool
	// OnDemand keeps the schema out of the prompt until the model looks it up.
	OnDemand bool
	// Untrusted says that its results come from outside, as a web page does.
	Untrusted bool
	// Approval, if set, returns what completes "May I …" for the owner to allow first, or
	// "" if this call needs no approval. Without it, a tool that is not ReadOnly asks once the
	// conversation has read outside text.
	Approval func(args json.RawMessage) string

	mistake error
}

// NewTool makes a tool of a function. The schema follows from the fields of Args: a
// `jsonschema` tag describes one, and `omitzero` in its `json` tag makes it optional. A
// result that is no string reaches the model as JSON.
func NewTool[Args, Result any](name, description string, run func(context.Context, Args) (Result, error)) Tool {
	t := Tool{Name: name, Description: description}
	t.Schema, t.mistake = schemaFor[Args]()
	t.Run = func(ctx context.Context, raw json.RawMessage) (string, error) {
		return typed(raw, func(args Args) (Result, error) { return run(ctx, args) })
	}
	return t
}

func schemaFor[Args any]() (json.RawMessage, error) {
	schema, err := tool.SchemaFor[Args]()
	if err != nil {
		return nil, err
	}
	return schema.MarshalJSON()
}

func typed[Args, Result any](raw json.RawMessage, run func(Args) (Result, error)) (string, error) {
	var args Args
	if err := json.Unmarshal(raw, &args); err != nil {
		return "", fmt.Errorf("invalid arguments: %w", err)
	}
	result, err := run(args)
	if text, isText := any(result).(string); isText || err != nil {
		return text, err
	}
	data, err := json.Marshal(result)
	return string(data), err
}

// check notes what is wrong with something named, and returns its schema.
func (a *App) check(kind, name string, hasRun bool, raw json.RawMessage, mistake error) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object"}
	if mistake == nil && raw != nil {
		mistake = schema.UnmarshalJSON(raw)
	}
	switch valid, _ := regexp.MatchString(`^[A-Za-z][\w-]{0,49}$`, name); {
	case mistake != nil:
	case !valid:
		mistake = errors.New("its name must be a letter and up to 49 letters, digits, - and _")
	case !hasRun:
		mistake = errors.New("it has no Run")
	case schema.Type != "object":
		mistake = errors.New("its arguments must be a struct, or a JSON object")
	}
	if mistake != nil {
		a.mistakes = append(a.mistakes, fmt.Errorf("the %s %q: %w", kind, name, mistake))
	}
	return schema
}

// AddTool adds tools. Their names must differ from those of all others.
func (a *App) AddTool(tools ...Tool) {
	for _, t := range tools {
		if policy.Names([]string{policy.WorkflowPrefix + "*"}, t.Name) {
			t.mistake = errors.New("names that start with " + policy.WorkflowPrefix + " are for workflows")
		}
		own := &tool.Tool{
			Name: t.Name, Description: t.Description, Schema: a.check("tool", t.Name, t.Run != nil, t.Schema, t.mistake),
			Class: tool.ClassOfOthers(t.ReadOnly), ReadOnly: t.ReadOnly, OnDemand: t.OnDemand, Untrusted: t.Untrusted,
			Run: func(ctx context.Context, _ *turn.Turn, args codec.Raw) (string, error) {
				return t.Run(ctx, json.RawMessage(args))
			},
		}
		if t.Approval != nil {
			own.Needs = func(_ context.Context, _ *turn.Turn, args codec.Raw) ([]tool.Need, error) {
				if action := t.Approval(json.RawMessage(args)); action != "" {
					return []tool.Need{{Action: action}}, nil
				}
				return nil, nil
			}
		}
		a.add(feature.Feature{Tools: []*tool.Tool{own}})
		for _, role := range t.Roles {
			a.extras.Grants = append(a.extras.Grants, policy.Grant{Role: turn.Role(role), Tool: t.Name})
		}
	}
}

// A Command answers a message that starts with a slash and its name. It takes its turn
// in the session, calls no model, leaves no history, and runs at most once.
type Command struct {
	Name, Description string
	OwnerOnly         bool
	// Run gets the text after the name.
	Run func(ctx context.Context, args string) (string, error)
}

// AddCommand adds commands. A built-in one of the same name is a mistake.
func (a *App) AddCommand(commands ...Command) {
	for _, c := range commands {
		a.check("command", c.Name, c.Run != nil, nil, nil)
		own := feature.Command{Name: strings.ToLower(c.Name), Description: c.Description, OwnerOnly: c.OwnerOnly, RunInTurn: c.Run}
		a.add(feature.Feature{Commands: []feature.Command{own}})
	}
}
