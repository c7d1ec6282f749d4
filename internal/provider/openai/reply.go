package openai

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

type chunk struct {
	Choices []struct {
		Delta        message `json:"delta"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		PromptTokens     int `json:"prompt_tokens"`
		CompletionTokens int `json:"completion_tokens"`
		Details          struct {
			CachedTokens int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
	Error *codec.Raw `json:"error"`
}

// reply assembles a message from its stream.
type reply struct {
	endpoint *wire.Endpoint
	stream   func(llm.Delta)

	text   strings.Builder
	calls  []*openCall
	usage  llm.Usage
	finish string
}

type openCall struct {
	index    *int
	id, name string
	args     strings.Builder
}

func (r *reply) read(resp *http.Response) error {
	if err := wire.Events(resp, r.event); err != nil {
		return err
	}
	if r.finish == "" {
		return r.endpoint.Fail(llm.Unavailable, "the stream ended before the reply did")
	}
	return nil
}

func (r *reply) event(data []byte) error {
	if string(data) == "[DONE]" {
		if r.finish == "" { // some servers never give a reason
			r.finish = "stop"
		}
		return wire.ErrEndOfStream
	}
	var c chunk
	if err := codec.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("unreadable event: %w", err)
	}
	if c.Error != nil {
		return r.endpoint.Classify(0, nil, data)
	}
	if u := c.Usage; u != nil {
		r.usage = llm.Usage{Input: u.PromptTokens - u.Details.CachedTokens, Output: u.CompletionTokens, CacheRead: u.Details.CachedTokens}
	}
	for _, choice := range c.Choices {
		if text := choice.Delta.Content; text != "" {
			r.text.WriteString(text)
			r.stream(llm.Delta{Text: text})
		}
		for _, fragment := range choice.Delta.ToolCalls {
			call := r.callFor(fragment)
			if fragment.Function.Name != "" {
				call.name = fragment.Function.Name
			}
			call.args.WriteString(fragment.Function.Arguments)
		}
		if choice.FinishReason != "" {
			r.finish = choice.FinishReason
		}
	}
	return nil
}

// callFor finds the call that a fragment extends, or starts one. Servers disagree
// on indexes and ids, so a fragment belongs to the latest call that it contradicts
// in neither.
func (r *reply) callFor(f toolCall) *openCall {
	for _, call := range slices.Backward(r.calls) {
		if f.ID != "" && f.ID != call.id || f.Index != nil && call.index != nil && *f.Index != *call.index {
			continue
		}
		if f.Function.Name != "" && f.Function.Arguments != "" && codec.IsObject(call.args.String()) {
			break // a server that sends each call whole, with nothing to tell them apart
		}
		return call
	}
	call := &openCall{index: f.Index, id: f.ID}
	r.calls = append(r.calls, call)
	return call
}

func (r *reply) message() llm.Message {
	m := llm.Message{Role: llm.Assistant, Text: r.text.String(), Author: r.endpoint.Model.Author, Usage: r.usage, Stop: llm.StopEnd}
	for _, call := range r.calls {
		m.Calls = append(m.Calls, llm.Call{ID: call.id, Name: call.name, Args: call.args.String()})
		m.Stop = llm.StopTools
	}
	if r.finish == "length" {
		m.Stop = llm.StopLength
	}
	return m
}
