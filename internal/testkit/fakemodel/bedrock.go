package fakemodel

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// bedrock is ConverseStream.
type bedrock struct{}

type bedrockRequest struct {
	ToolConfig struct {
		Tools []struct {
			Spec struct {
				Name        string `json:"name"`
				Description string `json:"description"`
				Schema      struct {
					JSON codec.Raw `json:"json"`
				} `json:"inputSchema"`
			} `json:"toolSpec"`
		} `json:"tools"`
	} `json:"toolConfig"`
	System   []bedrockBlock `json:"system"`
	Messages []struct {
		Role    string         `json:"role"`
		Content []bedrockBlock `json:"content"`
	} `json:"messages"`
	Inference struct {
		MaxTokens   int      `json:"maxTokens"`
		Temperature *float64 `json:"temperature"`
	} `json:"inferenceConfig"`
	Claude claudeThinking `json:"additionalModelRequestFields"`
	Output struct {
		Format struct {
			Type      string `json:"type"`
			Structure struct {
				JSON struct {
					Name   string `json:"name"`
					Schema string `json:"schema"`
				} `json:"jsonSchema"`
			} `json:"structure"`
		} `json:"textFormat"`
	} `json:"outputConfig"`
}

type bedrockBlock struct {
	Text  string `json:"text"`
	Image *struct {
		Format string `json:"format"`
		Source struct {
			Bytes []byte `json:"bytes"`
		} `json:"source"`
	} `json:"image"`
	Reasoning *struct {
		Text     llm.Thought `json:"reasoningText"`
		Redacted string      `json:"redactedContent"`
	} `json:"reasoningContent"`
	ToolUse *struct {
		ID    string    `json:"toolUseId"`
		Name  string    `json:"name"`
		Input codec.Raw `json:"input"`
	} `json:"toolUse"`
	ToolResult *struct {
		ID      string         `json:"toolUseId"`
		Content []bedrockBlock `json:"content"`
		Status  string         `json:"status"`
	} `json:"toolResult"`
	CachePoint codec.Raw `json:"cachePoint"`
}

func (bedrock) decode(r *Request) (err error) {
	var in bedrockRequest
	r.Model, err = url.PathUnescape(path.Base(path.Dir(r.URL)))
	err = errors.Join(err, strict(r.Body, &in))
	r.MaxTokens, r.Temperature = in.Inference.MaxTokens, in.Inference.Temperature
	if schema := in.Output.Format.Structure.JSON.Schema; schema != "" {
		r.Schema = codec.Raw(schema)
	}
	for _, t := range in.ToolConfig.Tools {
		r.Tools = append(r.Tools, llm.ToolSpec{Name: t.Spec.Name, Description: t.Spec.Description, Schema: t.Spec.Schema.JSON})
	}
	for _, b := range in.System {
		r.System += b.Text
	}
	read := &reader{Request: r}
	for _, m := range in.Messages {
		err = errors.Join(err, read.start(m.Role, len(m.Content)), read.bedrockBlocks(m.Content))
	}
	if len(r.Tools) == 0 && slices.ContainsFunc(r.Messages, func(m llm.Message) bool { return len(m.Calls) > 0 }) {
		return errors.New("the toolConfig field must be defined when using toolUse and toolResult content blocks")
	}
	return errors.Join(err, in.Claude.check(r))
}

func (r *reader) bedrockBlocks(blocks []bedrockBlock) (err error) {
	for _, b := range blocks {
		switch {
		case b.CachePoint != nil:
		case b.Image != nil:
			r.images = append(r.images, llm.Image{MIME: "image/" + b.Image.Format, Data: b.Image.Source.Bytes})
		case b.Reasoning != nil && b.Reasoning.Redacted != "":
			r.last().Thoughts = append(r.last().Thoughts, llm.Thought{Signature: b.Reasoning.Redacted, Redacted: true})
		case b.Reasoning != nil:
			r.last().Thoughts = append(r.last().Thoughts, b.Reasoning.Text)
		case b.ToolUse != nil:
			r.last().Calls = append(r.last().Calls, llm.Call{ID: b.ToolUse.ID, Name: b.ToolUse.Name, Args: string(b.ToolUse.Input)})
		case b.ToolResult != nil:
			err = errors.Join(err, r.bedrockBlocks(b.ToolResult.Content))
			r.result(b.ToolResult.ID, b.ToolResult.Status == "error")
		default:
			err = errors.Join(err, r.text(b.Text))
		}
	}
	return err
}

func (bedrock) refusal(reason string) string { return `{"message":` + quote(reason) + `}` }

func (p bedrock) overflow(int, int) string {
	return p.refusal("Input is too long for requested model.")
}

// Frame returns one message of Amazon's event stream. kind is "event" or "exception".
func Frame(kind, name, payload string) string {
	frame := eventstream.Message{Payload: []byte(payload)}
	frame.Headers.Set(":message-type", eventstream.StringValue(kind))
	frame.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	frame.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	var out strings.Builder
	// Writing to a builder cannot fail.
	_ = eventstream.NewEncoder().Encode(&out, frame)
	return out.String()
}

func (bedrock) stream(r Request, reply Reply) stream {
	out, index := stream{contentType: "application/vnd.amazon.eventstream", closing: 2}, 0
	event := func(name, format string, args ...any) {
		out.pieces = append(out.pieces, Frame("event", name, fmt.Sprintf(format, args...)))
	}
	deltas := func(format string, pieces ...string) {
		for _, piece := range pieces {
			event("contentBlockDelta", `{"contentBlockIndex":%d,"delta":`+format+`}`, index, quote(piece))
		}
	}
	stop := func() {
		event("contentBlockStop", `{"contentBlockIndex":%d}`, index)
		index++
	}
	event("messageStart", `{"role":"assistant"}`)
	for _, thought := range reply.Thoughts {
		deltas(`{"reasoningContent":{"text":%s}}`, halves(thought.Text)...)
		if thought.Redacted {
			deltas(`{"reasoningContent":{"redactedContent":%s}}`, r.Seal(""))
		} else if !thought.Unsigned {
			deltas(`{"reasoningContent":{"signature":%s}}`, r.Seal(thought.Text))
		}
		stop()
	}
	if reply.Text != "" {
		deltas(`{"text":%s}`, halves(reply.Text)...)
		stop()
	}
	for _, call := range reply.Calls {
		event("contentBlockStart", `{"contentBlockIndex":%d,"start":{"toolUse":{"toolUseId":%s,"name":%s}}}`, index, quote(call.ID), quote(call.Name))
		deltas(`{"toolUse":{"input":%s}}`, halves(call.Args)...)
		stop()
	}
	u := reply.Usage
	event("messageStop", `{"stopReason":%q}`, reply.ending("end_turn", "tool_use", "max_tokens"))
	event("metadata", `{"usage":{"inputTokens":%d,"outputTokens":%d,"totalTokens":%d,"cacheReadInputTokens":%d,"cacheWriteInputTokens":%d},"metrics":{"latencyMs":1}}`, u.Input, u.Output, u.Total(), u.CacheRead, u.CacheWrite)
	return out
}
