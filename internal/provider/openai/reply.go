package openai

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

type chunk struct {
	Choices []struct {
		Delta        delta  `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *usage     `json:"usage"`
	Error *codec.Raw `json:"error"`
}

type delta struct {
	Content          codec.Raw  `json:"content"`
	Refusal          string     `json:"refusal"`
	Reasoning        string     `json:"reasoning"`
	ReasoningContent string     `json:"reasoning_content"`
	ReasoningDetails []detail   `json:"reasoning_details"`
	ToolCalls        []toolCall `json:"tool_calls"`
}

// A detail is OpenRouter's record of another vendor's reasoning.
type detail struct {
	Type      string    `json:"type"`
	Index     int       `json:"index"`
	Text      string    `json:"text,omitzero"`
	Signature string    `json:"signature,omitzero"`
	Rest      codec.Raw `json:",embed"` //nolint:staticcheck // it does not know this option of JSON v2
}

type reply struct {
	wire.Draft
	// indexes has the stream's index of each of Calls.
	indexes []*int
	details []detail
}

func (r *reply) read(resp *http.Response) error {
	if err := wire.Events(resp, r.event); err != nil || len(r.details) == 0 {
		return err
	}
	details, err := codec.Marshal(r.details)
	r.Thought().ID, r.Thought().Signature = inDetails, string(details)
	return err
}

func (r *reply) event(data []byte) error {
	if string(data) == "[DONE]" {
		r.End = cmp.Or(r.End, wire.Complete) // Some servers never give a reason.
		return wire.ErrEndOfStream
	}
	c, err := wire.Decode[chunk](data)
	if err != nil {
		return err
	}
	if c.Error != nil {
		return r.Classify(0, nil, data)
	}
	if c.Usage != nil {
		r.Usage = c.Usage.tokens()
		if r.Model.ReportsCost {
			r.Cost = c.Usage.dollars()
		}
	}
	for _, choice := range c.Choices {
		r.addReasoning(choice.Delta)
		if err := r.addContent(choice.Delta.Content); err != nil {
			return err
		}
		r.Say(choice.Delta.Refusal)
		for _, fragment := range choice.Delta.ToolCalls {
			call := r.callFor(fragment)
			call.Name = cmp.Or(fragment.Function.Name, call.Name)
			call.Signature = cmp.Or(fragment.Extra.Google.Signature, call.Signature)
			call.Args.WriteString(fragment.Function.Arguments)
		}
		switch choice.FinishReason {
		case "":
		case "length", "model_length":
			r.End = wire.OutOfTokens
		case "content_filter":
			r.End = wire.Filtered
		case "error", "insufficient_system_resource":
			return r.Fail(llm.Unavailable, "the server gave up: "+choice.FinishReason)
		default:
			r.End = wire.Complete
		}
	}
	return nil
}

func (r *reply) addContent(content codec.Raw) error {
	parts := make([]part, 1)
	var err error
	switch content.Kind() {
	case '"':
		err = codec.Unmarshal(content, &parts[0].Text)
	case '[':
		err = codec.Unmarshal(content, &parts)
	}
	for _, p := range parts {
		for _, thinking := range p.Thinking {
			r.Think(thinking.Text)
		}
		r.Say(p.Text)
	}
	return err
}

func (r *reply) addReasoning(d delta) {
	r.Think(cmp.Or(d.ReasoningContent, d.Reasoning))
	if d.ReasoningContent != "" {
		r.Thought().ID = inContent
	}
	for _, next := range d.ReasoningDetails {
		if last := len(r.details) - 1; last >= 0 && next.Type == "reasoning.text" && r.details[last].Type == next.Type && r.details[last].Index == next.Index {
			r.details[last].Text += next.Text
			r.details[last].Signature += next.Signature
		} else {
			r.details = append(r.details, next)
		}
	}
}

// callFor finds the call that a fragment extends, or starts one. Servers disagree
// on indexes and ids, so a fragment belongs to the latest call that it contradicts
// in neither.
func (r *reply) callFor(f toolCall) *wire.OpenCall {
	for i, call := range slices.Backward(r.Calls) {
		if f.ID != "" && f.ID != call.ID || f.Index != nil && r.indexes[i] != nil && *f.Index != *r.indexes[i] {
			continue
		}
		if f.Function.Name != "" && f.Function.Arguments != "" && codec.IsObject(call.Args.String()) {
			break // Some servers send each call whole, with nothing to tell them apart.
		}
		return call
	}
	r.indexes = append(r.indexes, f.Index)
	return r.StartCall(f.ID, "")
}
