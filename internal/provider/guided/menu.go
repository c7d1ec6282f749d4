package guided

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
)

// A menu is the calls that a model may choose from.
type menu struct {
	entries []entry
	// namesOnly are the tools that are known by name alone.
	namesOnly []string
	// answer is the name of the tool that speaks to the user.
	answer string
}

type entry struct {
	llm.ToolSpec
	parameters parameters
	required   []string
}

func newMenu(specs []llm.ToolSpec) menu {
	m := menu{answer: "answer"}
	for _, spec := range specs {
		if spec.Reaches != nil {
			m.namesOnly = append(m.namesOnly, spec.Reaches...)
			continue
		}
		var schema struct {
			Properties parameters `json:"properties"`
			Required   []string   `json:"required"`
		}
		_ = codec.Unmarshal(spec.Schema, &schema) // What is missed here, the gate's refusal describes.
		m.entries = append(m.entries, entry{spec, schema.Properties, schema.Required})
	}
	for slices.Contains(m.namesOnly, m.answer) || slices.ContainsFunc(m.entries, func(e entry) bool { return e.Name == m.answer }) {
		m.answer += "_user"
	}
	m.entries = append(m.entries, entry{
		ToolSpec: llm.ToolSpec{
			Name: m.answer, Description: "Say something to the user: when no tool is needed, or when the work is done.",
			Example: llm.Example{Request: "Hi! What is the capital of Peru?", Args: `{"text": "Hello! It is Lima."}`},
		},
		parameters: parameters{{name: "text", Type: codec.Raw(`"string"`), MinLength: 1}}, required: []string{"text"},
	})
	return m
}

// text is the menu for the end of the system prompt. It takes half the tokens of the tools'
// JSON schemas, which matters on a processor that reads twenty a second.
func (m menu) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n# Tools\n\nEach reply of yours is one call of one of these tools, as %s.\n\n", `{"name": NAME, "arguments": {...}}`)
	for _, e := range m.entries {
		var names []string
		var notes string
		for _, p := range e.parameters {
			if slices.Contains(e.required, p.name) {
				names = append(names, p.name)
			} else {
				names = append(names, p.name+"?")
			}
			if note := p.note(); note != "" {
				notes += fmt.Sprintf(" %s: %s.", p.name, note)
			}
		}
		fmt.Fprintf(&text, "- %s(%s): %s%s\n", e.Name, strings.Join(names, ", "), e.Description, notes)
	}
	if len(m.namesOnly) > 0 {
		fmt.Fprintf(&text, "\nRarely needed: %s\n", strings.Join(m.namesOnly, ", "))
	}
	text.WriteString("\n# Examples\n")
	for _, e := range m.entries {
		if e.Example.Request != "" {
			fmt.Fprintf(&text, "\n%s\n%s\n", e.Example.Request, callText(e.Name, e.Example.Args))
		}
	}
	return text.String()
}

// schema admits one call of any tool, or only an answer.
func (m menu) schema(onlyAnswer bool) codec.Raw {
	branch := func(names []string, arguments string) string {
		return fmt.Sprintf(`{"type":"object","properties":{"name":{"enum":%s},"arguments":%s},"required":["name","arguments"],"additionalProperties":false}`, encode(names), arguments)
	}
	var branches []string
	for _, e := range m.entries {
		if !onlyAnswer || e.Name == m.answer {
			branches = append(branches, branch([]string{e.Name}, e.arguments()))
		}
	}
	if !onlyAnswer && len(m.namesOnly) > 0 {
		branches = append(branches, branch(m.namesOnly, `{"type":"object"}`))
	}
	return codec.Raw(`{"anyOf":[` + strings.Join(branches, ",") + `]}`)
}

// plainPattern matches a pattern that only lists the characters of a text.
var plainPattern = lazy.Regexp(`^\^\[[\w :,.'*/+-]+]\+\$$`)

// arguments is the entry's schema with only names, types, choices and plain patterns. A server
// compiles the schema to a grammar, and one thing that it cannot take would fail every turn.
func (e entry) arguments() string {
	var members []string
	required := []string{}
	for _, p := range e.parameters {
		plain := parameter{Type: p.Type, Enum: p.Enum, Pattern: plainPattern().FindString(p.Pattern), MinLength: min(p.MinLength, 1)}
		members = append(members, encode(p.name)+":"+encode(plain))
		if slices.Contains(e.required, p.name) {
			required = append(required, p.name)
		}
	}
	return fmt.Sprintf(`{"type":"object","properties":{%s},"required":%s,"additionalProperties":false}`, strings.Join(members, ","), encode(required))
}

func encode(v any) string {
	data, _ := codec.Marshal(v) // All that is given here is a string or came from JSON.
	return string(data)
}

type parameter struct {
	name        string
	whole       codec.Raw
	Type        codec.Raw `json:"type,omitzero"`
	Enum        codec.Raw `json:"enum,omitzero"`
	Pattern     string    `json:"pattern,omitzero"`
	MinLength   int       `json:"minLength,omitzero"`
	Description string    `json:"description,omitzero"`
}

// note is what the prompt says of a parameter: all of its schema, unless it is a plain value.
func (p parameter) note() string {
	if !slices.Contains([]string{`"string"`, `"integer"`, `"number"`, `"boolean"`}, string(p.Type)) {
		return string(p.whole)
	}
	return strings.TrimSpace(p.Description + " " + string(p.Enum))
}

// parameters keeps the order of a schema's properties, in which the model must write them.
type parameters []parameter

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (list *parameters) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if start, err := d.ReadToken(); err != nil || start.Kind() != '{' {
		return err
	}
	for d.PeekKind() == '"' {
		var p parameter
		if err := json.UnmarshalDecode(d, &p.name); err != nil {
			return err
		}
		if err := json.UnmarshalDecode(d, &p.whole); err != nil {
			return err
		}
		described := p
		if codec.Unmarshal(p.whole, &described) == nil { // A schema may also be just true.
			p = described
		}
		*list = append(*list, p)
	}
	_, err := d.ReadToken()
	return err
}
