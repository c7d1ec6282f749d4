package chela

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/llm"
)

// A Model is a language model of the program's own. It gets the same budget, retries
// and failover as any other, and must be safe for concurrent use.
type Model interface {
	// Generate returns the next reply, and may pass its pieces to stream meanwhile.
	Generate(ctx context.Context, req ModelRequest, stream func(string)) (ModelReply, error)
}

// A ModelRequest is everything that a model sees.
type ModelRequest struct {
	System   string
	Messages []ModelMessage
	Tools    []ToolSpec
	// TextOnly forbids tool calls.
	TextOnly bool
	// Schema, if set, is the JSON Schema of the reply's text.
	Schema json.RawMessage
	// MaxTokens, if set, limits the reply.
	MaxTokens int
}

// A ModelMessage is a part of a conversation.
type ModelMessage struct {
	// Role is "user", "assistant" or "tool".
	Role, Text string
	Images     []Image
	// Calls are an assistant's, and CallID says which of them a tool's message answers.
	Calls  []ToolCall
	CallID string
}

// An Image is a picture in a message.
type Image struct {
	MIME string
	Data []byte
}

// A ToolSpec tells a model about a tool.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage
}

// A ToolCall asks for a tool. Args is JSON, and a missing ID is made up.
type ToolCall struct{ ID, Name, Args string }

// A ModelReply has text, calls or both.
type ModelReply struct {
	Text  string
	Calls []ToolCall
	Usage Usage
}

// Usage counts tokens. Input leaves out those that a cache had or took.
type Usage struct{ Input, Output, CacheRead, CacheWrite int }

// Errors that a [Model] wraps in its own, to say what Chela should do. Any other moves
// on to the next model, if there is one.
var (
	// ErrUnavailable has the call tried again.
	ErrUnavailable = errors.New("the model is unavailable")
	// ErrOverflow has the history shortened first.
	ErrOverflow = errors.New("the request does not fit the model's window")
)

// ModelInfo describes a [Model]. Only Name is needed.
type ModelInfo struct {
	_ incomparable
	// Name is "provider/model", with a provider of the program's own.
	Name string
	// Default makes it the model of all agents that name none.
	Default bool
	// Window is its context in tokens: by default 128,000.
	Window int
	Vision bool
	// InputPrice and OutputPrice are dollars for a million tokens.
	InputPrice, OutputPrice float64
}

// AddModel adds a model, which the config and /model can then name.
func (a *App) AddModel(info ModelInfo, m Model) {
	provider, id, _ := strings.Cut(info.Name, "/")
	if provider == "" || id == "" || m == nil {
		a.mistakes = append(a.mistakes, fmt.Errorf(`the model %q needs a name such as "mine/small", and an implementation`, info.Name))
		return
	}
	type cost struct {
		Input  float64 `json:"input"`
		Output float64 `json:"output"`
	}
	entry := struct {
		ID     string   `json:"id"`
		Window int      `json:"contextWindow,omitzero"`
		Input  []string `json:"input"`
		Cost   cost     `json:"cost"`
	}{id, info.Window, []string{"text"}, cost{info.InputPrice, info.OutputPrice}}
	if info.Vision {
		entry.Input = append(entry.Input, "image")
	}
	if a.extras.Models == nil {
		a.extras.Models, a.models = map[string]func(llm.Info) llm.Model{}, map[string][]any{}
	}
	a.extras.Models[info.Name] = func(described llm.Info) llm.Model { return ownModel{m, described} }
	a.models[provider] = append(a.models[provider], entry)
	a.set("http://in-process.invalid", "models", "providers", provider, "baseUrl")
	a.set(a.models[provider], "models", "providers", provider, "models")
	if info.Default {
		a.set(info.Name, "agents", "defaults", "model", "primary")
	}
}

type ownModel struct {
	model Model
	info  llm.Info
}

func (m ownModel) Info() llm.Info { return m.info }

func (m ownModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	reply, err := m.model.Generate(ctx, publicRequest(req), func(text string) { stream(llm.Delta{Text: text}) })
	if err != nil {
		failure := &llm.Error{Kind: llm.BadRequest, Model: m.info.Author, Detail: err.Error()}
		if errors.Is(err, ErrUnavailable) {
			failure.Kind = llm.Unavailable
		} else if errors.Is(err, ErrOverflow) {
			failure.Kind = llm.Overflow
		}
		return llm.Message{}, cmp.Or[error](context.Cause(ctx), failure)
	}
	return reply.over(llm.Message{Role: llm.Assistant, Author: m.info.Author}, len(req.Messages)), nil
}

// over returns a message with r's content. position is its place in the conversation.
func (r ModelReply) over(message llm.Message, position int) llm.Message {
	message.Text, message.Usage = r.Text, llm.Usage(r.Usage)
	if message.Stop != "" && slices.Equal(publicCalls(message.Calls), r.Calls) {
		// The calls are unchanged, so they keep their signatures.
		return message
	}
	message.Calls, message.Stop = nil, llm.StopEnd
	for i, call := range r.Calls {
		id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", position, i))
		message.Calls, message.Stop = append(message.Calls, llm.Call{ID: id, Name: call.Name, Args: call.Args}), llm.StopTools
	}
	return message
}

func publicRequest(req *llm.Request) ModelRequest {
	public := ModelRequest{System: req.System, TextOnly: req.TextOnly, Schema: json.RawMessage(req.Schema), MaxTokens: req.MaxTokens}
	for _, spec := range req.Tools {
		public.Tools = append(public.Tools, ToolSpec{spec.Name, spec.Description, json.RawMessage(spec.Schema)})
	}
	for _, m := range req.Messages {
		message := ModelMessage{Role: string(m.Role), Text: m.Text, Calls: publicCalls(m.Calls), CallID: m.CallID}
		for _, image := range m.Images {
			message.Images = append(message.Images, Image(image))
		}
		public.Messages = append(public.Messages, message)
	}
	return public
}

func publicCalls(calls []llm.Call) (public []ToolCall) {
	for _, call := range calls {
		public = append(public, ToolCall{call.ID, call.Name, call.Args})
	}
	return public
}
