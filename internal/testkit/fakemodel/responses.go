package fakemodel

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// responses is OpenAI's Responses, with nothing stored.
type responses struct{ openAI }

type responsesRequest struct {
	Model string `json:"model"`
	Tools []struct {
		Type        string    `json:"type"`
		Name        string    `json:"name"`
		Description string    `json:"description"`
		Parameters  codec.Raw `json:"parameters"`
		Strict      bool      `json:"strict"`
	} `json:"tools"`
	ToolChoice   string `json:"tool_choice"`
	Instructions string `json:"instructions"`
	Input        []struct {
		Type      string    `json:"type"`
		Role      llm.Role  `json:"role"`
		Phase     string    `json:"phase"`
		Content   codec.Raw `json:"content"`
		Output    codec.Raw `json:"output"`
		CallID    string    `json:"call_id"`
		Name      string    `json:"name"`
		Arguments string    `json:"arguments"`
		ID        string    `json:"id"`
		Summary   codec.Raw `json:"summary"`
		Encrypted string    `json:"encrypted_content"`
	} `json:"input"`
	Stream      bool     `json:"stream"`
	Store       bool     `json:"store"`
	Include     []string `json:"include"`
	CacheKey    string   `json:"prompt_cache_key"`
	MaxTokens   int      `json:"max_output_tokens"`
	Temperature *float64 `json:"temperature"`
	Reasoning   struct {
		Effort  string `json:"effort"`
		Summary string `json:"summary"`
	} `json:"reasoning"`
	Text struct {
		Format struct {
			Type   string    `json:"type"`
			Name   string    `json:"name"`
			Schema codec.Raw `json:"schema"`
			Strict bool      `json:"strict"`
		} `json:"format"`
	} `json:"text"`
}

func (responses) decode(r *Request) error {
	var in responsesRequest
	err := strict(r.Body, &in)
	r.Model, r.System, r.TextOnly, r.Session = in.Model, in.Instructions, in.ToolChoice == "none", in.CacheKey
	r.Think, r.Schema, r.MaxTokens, r.Temperature = effortLevel(in.Reasoning.Effort), in.Text.Format.Schema, in.MaxTokens, in.Temperature
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, llm.ToolSpec{Name: t.Name, Description: t.Description, Schema: t.Parameters})
	}
	for _, item := range in.Input {
		role := llm.Assistant
		if item.Type == "function_call_output" {
			role, item.Content = llm.Tool, item.Output
		} else if item.Role != "" {
			role = item.Role
		}
		if role != llm.Assistant || len(r.Messages) == 0 || r.Last().Role != role {
			r.Messages = append(r.Messages, llm.Message{Role: role})
		}
		if item.Phase != "" && (item.Role != llm.Assistant || item.Phase != "commentary" && item.Phase != "final_answer") {
			return fmt.Errorf("invalid phase %q on an item of role %q", item.Phase, item.Role)
		}
		switch m := &r.Messages[len(r.Messages)-1]; item.Type {
		case "reasoning":
			var summary llm.Message
			err = errors.Join(err, readContent(item.Summary, &summary))
			m.Thoughts = append(m.Thoughts, llm.Thought{ID: item.ID, Text: summary.Text, Signature: item.Encrypted})
		case "function_call":
			m.Calls = append(m.Calls, llm.Call{ID: item.CallID, Name: item.Name, Args: item.Arguments})
		default:
			if m.Phase == "commentary" {
				m.Commentary, m.Text = m.Text, ""
			}
			m.Phase = item.Phase
			m.CallID, err = item.CallID, errors.Join(err, readContent(item.Content, m))
		}
	}
	if len(in.CacheKey) > 64 || slices.ContainsFunc(in.Include, func(s string) bool { return s != "reasoning.encrypted_content" }) {
		return errors.New("invalid prompt_cache_key or include")
	}
	return errors.Join(err, checkSeals(r))
}

func (responses) stream(r Request, reply Reply) stream {
	out := stream{closing: 2}
	out.typed("response.created", `,"response":{"id":"resp_1","status":"in_progress"}`)
	var items []string
	item := func(start, done, event, text string) {
		out.typed("response.output_item.added", `,"output_index":%d,"item":%s`, len(items), start)
		for _, piece := range halves(text) {
			out.typed(event, `,"output_index":%d,"delta":%s`, len(items), quote(piece))
		}
		out.typed("response.output_item.done", `,"output_index":%d,"item":%s`, len(items), done)
		items = append(items, done)
	}
	for i, thought := range reply.Thoughts {
		head, sealed := fmt.Sprintf(`{"type":"reasoning","id":"rs_%d","summary":[`, i), "null"
		if !thought.Unsigned && strings.Contains(string(r.Body), "reasoning.encrypted_content") {
			sealed = quote(r.Seal(thought.Text))
		}
		item(head+"]}", head+`{"type":"summary_text","text":`+quote(thought.Text)+`}],"encrypted_content":`+sealed+"}", "response.reasoning_summary_text.delta", thought.Text)
	}
	message := func(phase, text string) {
		if text == "" {
			return
		}
		label := "null"
		if phase != "" {
			label = quote(phase)
		}
		head := fmt.Sprintf(`{"type":"message","id":"msg_%d","role":"assistant","phase":%s,"content":[`, len(items), label)
		item(head+"]}", head+`{"type":"output_text","text":`+quote(text)+"}]}", "response.output_text.delta", text)
	}
	message("commentary", reply.Commentary)
	message(reply.Phase, reply.Text)
	for i, call := range reply.Calls {
		head := fmt.Sprintf(`{"type":"function_call","id":"fc_%d","call_id":%s,"name":%s,"arguments":`, i, quote(call.ID), quote(call.Name))
		item(head+`""}`, head+quote(call.Args)+"}", "response.function_call_arguments.delta", call.Args)
	}
	out.closing = min(out.closing, len(out.pieces))
	u := reply.Usage
	out.typed("response."+reply.ending("completed", "completed", "incomplete"),
		`,"response":{"id":"resp_1","output":[%s],"incomplete_details":%s,"usage":{"input_tokens":%d,"output_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}}`,
		strings.Join(items, ","), reply.ending("null", "null", `{"reason":"max_output_tokens"}`), u.Prompt(), u.Output, u.CacheRead, u.CacheWrite)
	return out
}
