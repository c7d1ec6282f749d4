package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A tool on demand is listed by name alone. It is called by that name, or through the relay
// where a service lets a model call only what has a schema. Its parameters arrive as the
// result of a look-up or of a wrong call, so the cached prefix never changes.
const (
	lookupName = "tool_search"
	// The relay is also taken as "tool_call", but is never offered so: many chat templates
	// write every call between tags of that name, and Ollama takes the tag for the tool.
	relayName, relayAlias = "use_tool", "tool_call"

	maxListedBytes = 2300
	maxFound       = 5
)

var relaySchema = codec.Raw(`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"]}`)

// IsRelay reports whether a name is that of the tool through which any other is called.
func IsRelay(name string) bool {
	name = tool.Canonical(name)
	return name == relayName || name == relayAlias
}

// usable returns the tools that a turn may call.
func (g *Gate) usable(t *turn.Turn) []*tool.Prepared {
	return slices.DeleteFunc(slices.Clone(g.all(t)), func(r *tool.Prepared) bool { return g.filter(t, r.Name) != nil })
}

// lookupSpecs returns the two tools that reach those on demand, if there are any.
func (g *Gate) lookupSpecs(t *turn.Turn) []llm.ToolSpec {
	var names []string
	var size, unlisted int
	for _, r := range g.all(t) {
		if !r.OnDemand || g.filter(t, r.Name) != nil {
			continue
		}
		size += len(r.Name) + len(", ")
		if size <= maxListedBytes {
			names = append(names, r.Name)
		} else {
			unlisted++
		}
	}
	if len(names) == 0 {
		return nil
	}
	relay := llm.ToolSpec{Name: relayName, Schema: relaySchema, Reaches: names, Description: "Call one of these further tools: " + strings.Join(names, ", ")}
	if unlisted > 0 {
		relay.Description += fmt.Sprintf(", and %d more", unlisted)
	}
	return []llm.ToolSpec{relay, g.lookup.Spec}
}

type lookupArgs struct {
	Query string `json:"query" jsonschema:"tool names or keywords"`
}

func (g *Gate) lookupTool() *tool.Tool {
	t := tool.New(lookupName, "Show what a tool does, and all of its parameters.", func(_ context.Context, t *turn.Turn, args lookupArgs) (string, error) {
		var manuals []string
		for _, r := range best(g.usable(t), args.Query) {
			manuals = append(manuals, r.Manual())
		}
		if len(manuals) == 0 {
			return "", fmt.Errorf("no tool matches %q; give one of the names that are listed", args.Query)
		}
		return strings.Join(manuals, "\n\n"), nil
	})
	t.Class, t.ReadOnly, t.Synonyms = tool.Reads, true, map[string]string{"name": "query", "tool": "query"}
	return t
}

// best returns the tools that a query names, or else those that have most of its words.
func best(tools []*tool.Prepared, query string) []*tool.Prepared {
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(query), ",", " "))
	named := slices.DeleteFunc(slices.Clone(tools), func(r *tool.Prepared) bool { return !slices.Contains(words, tool.Canonical(r.Name)) })
	if len(named) > 0 {
		return named
	}
	score := map[*tool.Prepared]int{}
	for _, r := range tools {
		for _, word := range words {
			score[r] += 3*strings.Count(strings.ToLower(r.Name), word) + min(1, strings.Count(strings.ToLower(r.Description), word))
		}
	}
	tools = slices.DeleteFunc(tools, func(r *tool.Prepared) bool { return score[r] == 0 })
	slices.SortStableFunc(tools, func(a, b *tool.Prepared) int { return cmp.Compare(score[b], score[a]) })
	return tools[:min(len(tools), maxFound)]
}

// unwrap returns the call that a relayed one stands for, and any other as it is. Models mix
// the relay up with the look-up, and put the arguments beside the name, so it takes both.
func (g *Gate) unwrap(t *turn.Turn, call llm.Call) llm.Call {
	if !IsRelay(call.Name) || g.find(t, call.Name) != nil {
		return call
	}
	given, err := readArguments(call.Args)
	if err != nil {
		return call
	}
	name := given.members["name"]
	if name == nil || name.kind != '"' || name.empty() {
		if given.members["query"] != nil {
			call.Name = lookupName
		}
		return call
	}
	nested := given.members["arguments"]
	given.remove(func(member string) bool { return member == "name" || member == "arguments" })
	call.Name = name.text
	if nested == nil || nested.empty() && len(nested.names) == 0 {
		call.Args = string(given.appendTo(nil))
		return call
	}
	call.Args = string(nested.appendTo(nil))
	if nested.kind == '"' {
		call.Args = nested.text
	}
	inside, err := readArguments(call.Args)
	if r := g.described(t, tool.Canonical(call.Name)); r != nil && err == nil {
		given.remove(func(member string) bool {
			return given.members[member].empty() || r.Schema.Properties[member] == nil && r.Synonyms[member] == ""
		})
		call.Args = joinObjects(inside, given)
	}
	return call
}

// joinObjects writes the members of both as one object, so that [parse] finds any that conflict.
func joinObjects(a, b *value) string {
	first, second := string(a.appendTo(nil)), string(b.appendTo(nil))
	switch {
	case len(b.names) == 0:
		return first
	case len(a.names) == 0:
		return second
	}
	return strings.TrimSuffix(first, "}") + "," + strings.TrimPrefix(second, "{")
}

// relayMisused refuses a call of the relay that names no tool.
func relayMisused(call llm.Call) refusal {
	_, err := readArguments(call.Args)
	if twice, ok := errors.AsType[conflict](err); ok {
		return notRun(twice.Error())
	}
	return notRun(call.Name + ` needs the name of the tool to call. A right call has arguments like {"name": "NAME", "arguments": {...}}. Or call that tool by its own name.`)
}
