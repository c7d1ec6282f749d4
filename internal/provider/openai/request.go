// Package openai speaks OpenAI's Chat Completions protocol, which most model
// servers offer.
package openai

import (
	"context"
	"net/http"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// API is the protocol's name in config.
const API = "openai-completions"

type model struct{ *wire.Endpoint }

// New returns the model behind an endpoint.
func New(e *wire.Endpoint) llm.Model { return model{e} }

func (m model) Info() llm.Info { return m.Model }

func (m model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	header := http.Header{}
	if m.Key != "" {
		header.Set("Authorization", "Bearer "+m.Key)
	}
	r := reply{endpoint: m.Endpoint, stream: stream}
	if err := m.Post(ctx, "/chat/completions", header, m.encode(req), r.read); err != nil {
		return llm.Message{}, err
	}
	return r.message(), nil
}

type request struct {
	Model         string    `json:"model"`
	Tools         []tool    `json:"tools,omitempty"`
	ToolChoice    string    `json:"tool_choice,omitzero"`
	Messages      []message `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string    `json:"name"`
		Description string    `json:"description"`
		Parameters  codec.Raw `json:"parameters"`
	} `json:"function"`
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitzero"`
}

type toolCall struct {
	Index    *int     `json:"index,omitzero"`
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (m model) encode(req *llm.Request) *request {
	out := &request{Model: m.Model.Model, Stream: true}
	out.StreamOptions.IncludeUsage = true
	for _, spec := range req.Tools {
		t := tool{Type: "function"}
		t.Function.Name, t.Function.Description, t.Function.Parameters = spec.Name, spec.Description, spec.Schema
		out.Tools = append(out.Tools, t)
	}
	if req.TextOnly && len(out.Tools) > 0 {
		out.ToolChoice = "none"
	}
	if req.System != "" {
		out.Messages = append(out.Messages, message{Role: "system", Content: req.System})
	}
	for _, from := range req.Messages {
		to := message{Role: string(from.Role), Content: from.Text, ToolCallID: from.CallID}
		for _, call := range from.Calls {
			to.ToolCalls = append(to.ToolCalls, toolCall{ID: call.ID, Type: "function", Function: function{call.Name, call.Args}})
		}
		out.Messages = append(out.Messages, to)
	}
	return out
}
