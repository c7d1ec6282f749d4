// Package anthropic speaks Anthropic's Messages protocol.
package anthropic

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// API is the protocol's name in config.
const API = "anthropic-messages"

type model struct{ *wire.Endpoint }

// New returns the model behind an endpoint.
func New(e *wire.Endpoint) llm.Model { return model{e} }

func (m model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	header := m.KeyHeader("X-Api-Key", "")
	header.Set("Anthropic-Version", "2023-06-01")
	path := "/v1/messages"
	if strings.HasSuffix(m.BaseURL, "/v1") {
		path = "/messages"
	}
	r := reply{Draft: wire.Draft{Endpoint: m.Endpoint, Stream: stream}, calls: map[int]*wire.OpenCall{}}
	return r.Finish(m.Post(ctx, path, header, m.encode(req), r.read))
}

type request struct {
	Model       string    `json:"model"`
	MaxTokens   int       `json:"max_tokens"`
	Tools       []tool    `json:"tools,omitempty"`
	ToolChoice  typed     `json:"tool_choice,omitzero"`
	System      []block   `json:"system,omitempty"`
	Messages    []message `json:"messages"`
	Stream      bool      `json:"stream"`
	Temperature *float64  `json:"temperature,omitzero"`
	Reasoning
}

type typed struct {
	Type string `json:"type"`
}

type tool struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	InputSchema codec.Raw `json:"input_schema"`
}

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitzero"`

	Source source `json:"source,omitzero"`

	Thinking  *string `json:"thinking,omitzero"`
	Signature string  `json:"signature,omitzero"`
	Data      string  `json:"data,omitzero"`

	ID    string    `json:"id,omitzero"`
	Name  string    `json:"name,omitzero"`
	Input codec.Raw `json:"input,omitzero"`

	ToolUseID string  `json:"tool_use_id,omitzero"`
	Content   []block `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitzero"`

	CacheControl typed `json:"cache_control,omitzero"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (m model) encode(req *llm.Request) *request {
	out := &request{Model: m.Model.Model, MaxTokens: m.MaxTokens(req), Stream: true, Reasoning: ReasoningFor(m.Endpoint, req)}
	if !out.On() {
		out.Temperature = m.Temperature
	}
	if len(req.Schema) > 0 {
		out.Output.Format.Type, out.Output.Format.Schema = "json_schema", req.Schema
	}
	for _, spec := range req.Tools {
		out.Tools = append(out.Tools, tool{spec.Name, spec.Description, spec.Schema})
	}
	if req.TextOnly && len(out.Tools) > 0 {
		out.ToolChoice.Type = "none"
	}
	if req.System != "" {
		out.System = []block{{Type: "text", Text: req.System}}
	}
	for _, run := range wire.Sides(req.Messages) {
		to := message{Role: "user"}
		if run[0].Role == llm.Assistant {
			to.Role = "assistant"
		}
		for _, from := range run {
			to.Content = append(to.Content, blocks(from)...)
		}
		out.Messages = append(out.Messages, to)
	}
	if !m.Quirks.Has(wire.NoCachePoints) {
		out.markCachePoints()
	}
	return out
}

// markCachePoints marks the prompt that all sessions share, the end of this request,
// and the end of the one before, which the service would not find by itself behind
// a step of many calls.
func (r *request) markCachePoints() {
	mark := func(blocks []block) {
		if len(blocks) > 0 {
			blocks[len(blocks)-1].CacheControl.Type = "ephemeral"
		}
	}
	mark(r.System)
	for _, m := range r.Messages[max(len(r.Messages)-3, 0):] {
		if m.Role == "user" {
			mark(m.Content)
		}
	}
}

func blocks(m llm.Message) (out []block) {
	for _, thought := range m.Thoughts {
		switch {
		case thought.Signature == "":
			// The API would refuse a thought without a signature.
		case thought.Redacted:
			out = append(out, block{Type: "redacted_thinking", Data: thought.Signature})
		default:
			out = append(out, block{Type: "thinking", Thinking: &thought.Text, Signature: thought.Signature})
		}
	}
	for _, image := range m.Images {
		out = append(out, block{Type: "image", Source: source{"base64", image.MIME, image.Data}})
	}
	if wire.HasText(m) {
		out = append(out, block{Type: "text", Text: m.Text})
	}
	for _, call := range m.Calls {
		out = append(out, block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: codec.Raw(call.Args)})
	}
	if m.Role == llm.Tool {
		return []block{{Type: "tool_result", ToolUseID: m.CallID, Content: out, IsError: m.Failed}}
	}
	return out
}
