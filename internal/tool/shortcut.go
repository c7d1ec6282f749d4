package tool

import (
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// A Shortcut is one everyday use of a tool, which a model sees as a tool of its own with a
// plain name and a few flat parameters. The gate turns its call into a call of the tool
// before hooks, approvals and the audit log see it, so that it can get around none of them.
type Shortcut struct {
	Name, Description string
	Schema            *jsonschema.Schema
	Synonyms          map[string]string
	Example           llm.Example
	// Offered says whether the shortcut is of use in a turn. Nil means that it always is.
	Offered func(*turn.Turn) bool
	// Expand returns the tool's arguments for the shortcut's, which fit Schema.
	Expand func(args codec.Raw) (codec.Raw, error)
}

// NewShortcut makes a shortcut of a function from its arguments to those of the tool. The
// schema follows from Args, as in [New].
func NewShortcut[Args, ToolArgs any](name, description string, example llm.Example, expand func(Args) (ToolArgs, error)) Shortcut {
	schema, err := SchemaFor[Args]()
	if err != nil {
		panic(fmt.Sprintf("shortcut %s: %v", name, err))
	}
	return Shortcut{Name: name, Description: description, Schema: schema, Example: example, Expand: func(raw codec.Raw) (codec.Raw, error) {
		var args Args
		if err := codec.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		expanded, err := expand(args)
		if err != nil {
			return nil, err
		}
		return codec.Marshal(expanded)
	}}
}

// ShortcutSeparator joins the names of a tool and its shortcut in policy, as in "cron/remind".
const ShortcutSeparator = "/"
