package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Tools on demand are listed by name, looked up with one tool and called through
// another. Their schemas so arrive as results, and the cached prefix never changes.
const (
	lookupName = "tool_search"
	relayName  = "tool_call"

	maxListedBytes = 2000
	maxFound       = 5
)

var relaySpec = llm.ToolSpec{
	Name: relayName, Description: "Call a tool that you have looked up with " + lookupName + ".",
	Schema: codec.Raw(`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"]}`),
}

// onDemand returns the tools of a turn whose schemas the prompt lacks.
func (g *Gate) onDemand(t *turn.Turn) []*registered {
	return slices.DeleteFunc(slices.Clone(g.all(t)), func(r *registered) bool { return !r.OnDemand || g.filter(t, r.Name) != nil })
}

// lookupSpecs returns the two tools that reach the others, if there are any.
func (g *Gate) lookupSpecs(t *turn.Turn) []llm.ToolSpec {
	others := g.onDemand(t)
	if len(others) == 0 {
		return nil
	}
	spec := g.lookup.spec
	var names []string
	for i, size := 0, 0; i < len(others); i++ {
		if size += len(others[i].Name) + 2; size > maxListedBytes {
			names = append(names, fmt.Sprintf("and %d more", len(others)-i))
			break
		}
		names = append(names, others[i].Name)
	}
	spec.Description += strings.Join(names, ", ")
	return []llm.ToolSpec{spec, relaySpec}
}

type lookupArgs struct {
	Query string `json:"query" jsonschema:"tool names or keywords"`
}

func (g *Gate) lookupTool() *tool.Tool {
	t := tool.New(lookupName, "Get the parameters of further tools: ", func(_ context.Context, t *turn.Turn, args lookupArgs) (string, error) {
		var text strings.Builder
		for _, r := range best(g.onDemand(t), args.Query) {
			text.WriteString(r.manual() + "\n\n")
		}
		if text.Len() == 0 {
			return "", fmt.Errorf("no tool matches %q; use a name from this tool's description", args.Query)
		}
		return text.String() + "Call one with " + relayName + ".", nil
	})
	t.ReadOnly = true
	return t
}

// best returns the tools that a query names, or else those that have most of its words.
func best(tools []*registered, query string) []*registered {
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(query), ",", " "))
	named := slices.DeleteFunc(slices.Clone(tools), func(r *registered) bool { return !slices.Contains(words, tool.Canonical(r.Name)) })
	if len(named) > 0 {
		return named
	}
	score := map[*registered]int{}
	for _, r := range tools {
		for _, word := range words {
			score[r] += 3*strings.Count(strings.ToLower(r.Name), word) + min(1, strings.Count(strings.ToLower(r.Description), word))
		}
	}
	tools = slices.DeleteFunc(tools, func(r *registered) bool { return score[r] == 0 })
	slices.SortStableFunc(tools, func(a, b *registered) int { return cmp.Compare(score[b], score[a]) })
	return tools[:min(len(tools), maxFound)]
}

func (r *registered) manual() string {
	return fmt.Sprintf("%s: %s\nParameters: %s", r.Name, r.Description, r.spec.Schema)
}

// unwrap returns the call that a relayed one stands for, and any other as it is.
func unwrap(call llm.Call) llm.Call {
	var inner struct {
		Name      string    `json:"name"`
		Arguments codec.Raw `json:"arguments"`
	}
	if tool.Canonical(call.Name) == relayName && codec.Unmarshal([]byte(call.Args), &inner) == nil && inner.Name != "" {
		call.Name, call.Args = inner.Name, string(unquoted(inner.Arguments, &jsonschema.Schema{Type: "object"}))
	}
	return call
}
