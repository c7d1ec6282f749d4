package fakemodel

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// anthropic is Messages.
type anthropic struct{}

type claudeThinking struct {
	Thinking struct {
		Type   string `json:"type"`
		Budget int    `json:"budget_tokens"`
	} `json:"thinking"`
	Output struct {
		Effort llm.Level `json:"effort"`
		Format struct {
			Type   string    `json:"type"`
			Schema codec.Raw `json:"schema"`
		} `json:"format"`
	} `json:"output_config"`
}

type anthropicRequest struct {
	claudeThinking
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Tools     []struct {
		Name        string    `json:"name"`
		Description string    `json:"description"`
		Schema      codec.Raw `json:"input_schema"`
	} `json:"tools"`
	ToolChoice struct {
		Type string `json:"type"`
	} `json:"tool_choice"`
	System   []anthropicBlock `json:"system"`
	Messages []struct {
		Role    string           `json:"role"`
		Content []anthropicBlock `json:"content"`
	} `json:"messages"`
	Stream      bool     `json:"stream"`
	Temperature *float64 `json:"temperature"`
}

type anthropicBlock struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Source struct {
		Type string `json:"type"`
		MIME string `json:"media_type"`
		Data []byte `json:"data"`
	} `json:"source"`
	Thinking  string           `json:"thinking"`
	Signature string           `json:"signature"`
	Data      string           `json:"data"`
	ID        string           `json:"id"`
	Name      string           `json:"name"`
	Input     codec.Raw        `json:"input"`
	ToolUseID string           `json:"tool_use_id"`
	Content   []anthropicBlock `json:"content"`
	IsError   bool             `json:"is_error"`
	Cache     codec.Raw        `json:"cache_control"`
}

func (anthropic) decode(r *Request) error {
	var in anthropicRequest
	err := strict(r.Body, &in)
	r.Model, r.MaxTokens, r.Temperature, r.TextOnly, r.Schema = in.Model, in.MaxTokens, in.Temperature, in.ToolChoice.Type == "none", in.Output.Format.Schema
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, llm.ToolSpec{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	for _, b := range in.System {
		r.System += b.Text
	}
	read := &reader{Request: r}
	for _, m := range in.Messages {
		err = errors.Join(err, read.start(m.Role, len(m.Content)), read.anthropicBlocks(m.Content))
	}
	switch {
	case r.Header.Get("Anthropic-Version") == "" || r.MaxTokens == 0:
		return errors.New("anthropic-version and max_tokens are required")
	case bytes.Count(r.Body, []byte(`"cache_control":`)) > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	}
	return errors.Join(err, in.check(r))
}

func (r *reader) anthropicBlocks(blocks []anthropicBlock) (err error) {
	for _, b := range blocks {
		switch b.Type {
		case "text":
			err = errors.Join(err, r.text(b.Text))
		case "image":
			r.images = append(r.images, llm.Image{MIME: b.Source.MIME, Data: b.Source.Data})
		case "thinking", "redacted_thinking":
			r.last().Thoughts = append(r.last().Thoughts, llm.Thought{Text: b.Thinking, Signature: b.Signature + b.Data, Redacted: b.Data != ""})
		case "tool_use":
			r.last().Calls = append(r.last().Calls, llm.Call{ID: b.ID, Name: b.Name, Args: string(b.Input)})
		case "tool_result":
			err = errors.Join(err, r.anthropicBlocks(b.Content))
			r.result(b.ToolUseID, b.IsError)
		default:
			return fmt.Errorf("unknown block %q", b.Type)
		}
	}
	return err
}

var alwaysThinks = regexp.MustCompile(`claude-(fable|opus-5-[56]|sonnet-5-6)`)

// checkType applies the rules on which model takes which type of thinking.
func (c claudeThinking) checkType(model string) error {
	kind, skipsUpFront := c.Thinking.Type, strings.Contains(model, "claude-sonnet-5-5")
	switch {
	case kind == "disabled" && skipsUpFront:
		return errors.New(`to turn thinking off on this model, send "thinking": {"type": "between_tools"}`)
	case kind == "between_tools" && !skipsUpFront && strings.Contains(model, "claude"),
		kind == "enabled" && skipsUpFront,
		(kind == "disabled" || kind == "enabled") && alwaysThinks.MatchString(model):
		return fmt.Errorf(`"thinking.type.%s" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort"`, kind)
	}
	return nil
}

func (c claudeThinking) check(r *Request) error {
	if err := c.checkType(r.Model); err != nil {
		return err
	}
	r.Think = c.Output.Effort
	switch c.Thinking.Type {
	case "disabled", "between_tools":
		r.Think = llm.ThinkOff
	case "enabled":
		r.Think = budgetLevel(c.Thinking.Budget)
		if c.Thinking.Budget < 1024 || c.Thinking.Budget >= r.MaxTokens {
			return errors.New("thinking.budget_tokens must be at least 1024 and less than max_tokens")
		}
		for i, m := range slices.Backward(r.Messages) {
			if m.Role == llm.User {
				if i+1 < len(r.Messages) && len(r.Messages[i+1].Thoughts) == 0 {
					return errors.New("when `thinking` is enabled, a final `assistant` message must start with a thinking block")
				}
				break
			}
		}
	}
	if r.Think.On() && r.Temperature != nil {
		return errors.New("`temperature` may only be set to 1 when thinking is enabled")
	}
	return checkSeals(r)
}

// budgetLevel returns the lowest level that a budget fits in.
func budgetLevel(budget int) llm.Level {
	for _, level := range []llm.Level{llm.ThinkOff, llm.ThinkMinimal, llm.ThinkLow, llm.ThinkMedium, llm.ThinkHigh} {
		if budget <= level.Budget(1<<20) {
			return level
		}
	}
	return llm.ThinkXHigh
}

func (anthropic) refusal(reason string) string {
	return `{"type":"error","error":{"type":"invalid_request_error","message":` + quote(reason) + `}}`
}

func (p anthropic) overflow(tokens, window int) string {
	return p.refusal(fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window))
}

func (anthropic) stream(r Request, reply Reply) stream {
	out, index, u := stream{closing: 2}, 0, reply.Usage
	out.typed("message_start", `,"message":{"id":"msg_1","type":"message","role":"assistant","content":[],"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`, u.Input, u.CacheRead, u.CacheWrite)
	out.typed("ping", "")
	delta := func(kind, field, text string) {
		out.typed("content_block_delta", `,"index":%d,"delta":{"type":%q,%q:%s}`, index, kind, field, quote(text))
	}
	block := func(start, kind, field, text, signature string) {
		out.typed("content_block_start", `,"index":%d,"content_block":%s`, index, start)
		for _, piece := range halves(text) {
			delta(kind, field, piece)
		}
		if signature != "" {
			delta("signature_delta", "signature", signature)
		}
		out.typed("content_block_stop", `,"index":%d`, index)
		index++
	}
	for _, thought := range reply.Thoughts {
		switch start := `{"type":"thinking","thinking":"","signature":""}`; {
		case thought.Redacted:
			block(`{"type":"redacted_thinking","data":`+quote(r.Seal(""))+`}`, "", "", "", "")
		case thought.Unsigned:
			block(start, "thinking_delta", "thinking", thought.Text, "")
		default:
			block(start, "thinking_delta", "thinking", thought.Text, r.Seal(thought.Text))
		}
	}
	if reply.Text != "" {
		block(`{"type":"text","text":""}`, "text_delta", "text", reply.Text, "")
	}
	for _, call := range reply.Calls {
		block(fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, quote(call.ID), quote(call.Name)), "input_json_delta", "partial_json", call.Args, "")
	}
	out.typed("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, reply.ending("end_turn", "tool_use", "max_tokens"), u.Output)
	out.typed("message_stop", "")
	return out
}
