package fakemodel

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// openAI is Chat Completions.
type openAI struct{}

type openAIRequest struct {
	Model string `json:"model"`
	Tools []struct {
		Type     string `json:"type"`
		Function struct {
			Name        string    `json:"name"`
			Description string    `json:"description"`
			Parameters  codec.Raw `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
	ToolChoice string `json:"tool_choice"`
	Messages   []struct {
		Role       llm.Role `json:"role"`
		Content    string   `json:"content"`
		ToolCallID string   `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string `json:"id"`
			Type     string `json:"type"`
			Function struct {
				Name      string `json:"name"`
				Arguments string `json:"arguments"`
			} `json:"function"`
		} `json:"tool_calls"`
	} `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions codec.Raw `json:"stream_options"`
}

func (openAI) decode(r *Request) error {
	var in openAIRequest
	if err := json.Unmarshal(r.Body, &in, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	r.Model, r.TextOnly = in.Model, in.ToolChoice == "none"
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, llm.ToolSpec{Name: t.Function.Name, Description: t.Function.Description, Schema: t.Function.Parameters})
	}
	for i, m := range in.Messages {
		if m.Role == "system" {
			if r.System = m.Content; i > 0 {
				return fmt.Errorf("message %d: the system message must be first", i)
			}
			continue
		}
		message := llm.Message{Role: m.Role, Text: m.Content, CallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, llm.Call{ID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments})
		}
		r.Messages = append(r.Messages, message)
	}
	return checkConversation(r)
}

func (openAI) refuse(w http.ResponseWriter, reason string) {
	http.Error(w, `{"error":{"type":"invalid_request_error","code":null,"message":`+quote(reason)+`}}`, http.StatusBadRequest)
}

func (openAI) overflow(w http.ResponseWriter, tokens, window int) {
	http.Error(w, fmt.Sprintf(`{"error":{"type":"invalid_request_error","code":"context_length_exceeded","message":"%d tokens exceed the limit of %d"}}`, tokens, window), http.StatusBadRequest)
}

func (openAI) events(_ Request, reply Reply) (pieces []string, closing int) {
	add := func(delta, finish string) {
		pieces = append(pieces, fmt.Sprintf(`data: {"object":"chat.completion.chunk","choices":[{"index":0,"delta":%s,"finish_reason":%s}],"usage":null}`+"\n\n", delta, finish))
	}
	add(`{"role":"assistant","content":null}`, "null")
	for _, text := range halves(reply.Text) {
		add(`{"content":`+quote(text)+`}`, "null")
	}
	finish := `"stop"`
	for i, call := range reply.Calls {
		add(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]}`, i, quote(call.ID), quote(call.Name)), "null")
		for _, args := range halves(call.Args) {
			add(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, quote(args)), "null")
		}
		finish = `"tool_calls"`
	}
	if reply.Length {
		finish = `"length"`
	}
	add("{}", finish)
	u := reply.Usage
	return append(pieces,
		fmt.Sprintf(`data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`+"\n\n", u.Prompt(), u.Output, u.CacheRead),
		"data: [DONE]\n\n"), 3
}
