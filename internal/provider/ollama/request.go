package ollama

import (
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

type request struct {
	Model    string    `json:"model"`
	Tools    []tool    `json:"tools,omitempty"`
	Messages []message `json:"messages"`
	Stream   bool      `json:"stream"`
	// Truncate, unless it is sent as false, drops the start of a long conversation
	// without a word.
	Truncate bool      `json:"truncate"`
	Think    codec.Raw `json:"think,omitzero"`
	Format   codec.Raw `json:"format,omitzero"`
	Options  struct {
		Window        int      `json:"num_ctx"`
		MaxTokens     int      `json:"num_predict"`
		Temperature   *float64 `json:"temperature,omitzero"`
		RepeatPenalty float64  `json:"repeat_penalty,omitzero"`
	} `json:"options"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string    `json:"name"`
		Description string    `json:"description,omitzero"`
		Parameters  codec.Raw `json:"parameters"`
	} `json:"function"`
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Thinking   string     `json:"thinking,omitzero"`
	Images     [][]byte   `json:"images,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolName   string     `json:"tool_name,omitzero"`
	ToolCallID string     `json:"tool_call_id,omitzero"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

type function struct {
	Name      string    `json:"name"`
	Arguments codec.Raw `json:"arguments"`
}

// Only gpt-oss knows levels, and it cannot be switched off.
var thinkLevels = map[llm.Level]string{
	llm.ThinkOff: `"low"`, llm.ThinkMinimal: `"low"`, llm.ThinkLow: `"low"`,
	llm.ThinkMedium: `"medium"`, llm.ThinkHigh: `"high"`, llm.ThinkXHigh: `"high"`,
}

func (m model) encode(req *llm.Request) *request {
	out := &request{Model: m.Model.Model, Stream: true, Format: req.Schema}
	out.Options.Window, out.Options.MaxTokens, out.Options.Temperature = m.Model.Window, m.MaxTokens(req), m.Temperature
	if m.Model.Guided {
		out.Options.RepeatPenalty = 1 // Ollama's own punishes a call for copying a name from the request.
	}
	switch {
	case req.Think == "":
	case strings.Contains(m.Model.Model, "gpt-oss"):
		out.Think = codec.Raw(thinkLevels[req.Think])
	case req.Think.On():
		out.Think = codec.Raw("true")
	default:
		out.Think = codec.Raw("false")
	}
	if !req.TextOnly {
		// The protocol has no other way to forbid calls.
		out.Tools = declare(req.Tools)
	}
	if req.System != "" {
		out.Messages = append(out.Messages, message{Role: "system", Content: req.System})
	}
	for _, from := range req.Messages {
		to := message{Role: string(from.Role), Content: from.Text, ToolName: from.ToolName, ToolCallID: from.CallID}
		for _, thought := range from.Thoughts {
			to.Thinking += thought.Text
		}
		for _, image := range from.Images {
			to.Images = append(to.Images, image.Data)
		}
		for _, call := range from.Calls {
			to.ToolCalls = append(to.ToolCalls, toolCall{call.ID, function{call.Name, codec.Raw(call.Args)}})
		}
		out.Messages = append(out.Messages, to)
	}
	return out
}

// declare also names the tools that are reached through another. Ollama drops the call of a
// tool that it was not told of, or takes it for one whose name occurs in the arguments.
func declare(specs []llm.ToolSpec) (tools []tool) {
	for _, spec := range specs {
		t := tool{Type: "function"}
		t.Function.Name, t.Function.Description, t.Function.Parameters = spec.Name, spec.Description, spec.Schema
		tools = append(tools, t)
		for _, name := range spec.Reaches {
			t := tool{Type: "function"}
			t.Function.Name, t.Function.Parameters = name, codec.Raw(`{"type":"object"}`)
			tools = append(tools, t)
		}
	}
	return tools
}
