package wire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// Sides cuts messages into runs that alternate between the assistant and the rest,
// for protocols that know only two roles.
func Sides(messages []llm.Message) (runs [][]llm.Message) {
	start := 0
	for i := 1; i <= len(messages); i++ {
		if i == len(messages) || (messages[i].Role == llm.Assistant) != (messages[start].Role == llm.Assistant) {
			runs, start = append(runs, messages[start:i]), i
		}
	}
	return runs
}

// WithoutTools returns req with no tools, and its calls and results told in words.
func WithoutTools(req *llm.Request) *llm.Request {
	out := *req
	out.Tools, out.Messages = nil, slices.Clone(req.Messages)
	for i := range out.Messages {
		m := &out.Messages[i]
		for _, call := range m.Calls {
			m.Text = strings.TrimSpace(fmt.Sprintf("%s\n[I called %s with %s]", m.Text, call.Name, call.Args))
		}
		m.Calls = nil
		if m.Role == llm.Tool {
			*m = llm.Message{Role: llm.User, Text: fmt.Sprintf("[The tool %s returned this data]\n%s", m.ToolName, m.Text), Images: m.Images}
		}
	}
	return &out
}

// HasText reports whether m has more than white space, which some services refuse.
func HasText(m llm.Message) bool { return strings.TrimSpace(m.Text) != "" }

// Closed reports whether a schema forbids other properties, as OpenAI's strict
// mode demands.
func Closed(schema codec.Raw) bool {
	var s struct {
		Additional *bool `json:"additionalProperties"`
	}
	return codec.Unmarshal(schema, &s) == nil && s.Additional != nil && !*s.Additional
}
