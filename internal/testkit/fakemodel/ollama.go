package fakemodel

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// ollama is Ollama's native chat.
type ollama struct{}

type ollamaRequest struct {
	Model    string         `json:"model"`
	Tools    []functionTool `json:"tools"`
	Messages []struct {
		Role      llm.Role `json:"role"`
		Content   string   `json:"content"`
		Thinking  string   `json:"thinking"`
		Images    [][]byte `json:"images"`
		ToolCalls []struct {
			ID       string `json:"id"`
			Function struct {
				Name      string    `json:"name"`
				Arguments codec.Raw `json:"arguments"`
			} `json:"function"`
		} `json:"tool_calls"`
		ToolName   string `json:"tool_name"`
		ToolCallID string `json:"tool_call_id"`
	} `json:"messages"`
	Stream   bool      `json:"stream"`
	Truncate bool      `json:"truncate"`
	Think    codec.Raw `json:"think"`
	Format   codec.Raw `json:"format"`
	Options  struct {
		Window        int      `json:"num_ctx"`
		MaxTokens     int      `json:"num_predict"`
		Temperature   *float64 `json:"temperature"`
		RepeatPenalty float64  `json:"repeat_penalty"`
	} `json:"options"`
}

func (ollama) decode(r *Request) error {
	var in ollamaRequest
	if err := strict(r.Body, &in); err != nil {
		return err
	}
	r.Model, r.Schema, r.Window, r.MaxTokens, r.Temperature = in.Model, in.Format, in.Options.Window, in.Options.MaxTokens, in.Options.Temperature
	r.Think = llm.Level(strings.NewReplacer("true", "medium", "false", "off", `"`, "").Replace(string(in.Think)))
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, t.spec())
	}
	for i, m := range in.Messages {
		if m.Role == "system" {
			r.System = m.Content
			if i > 0 {
				return fmt.Errorf("message %d: the system message must be first", i)
			}
			continue
		}
		message := llm.Message{Role: m.Role, Text: m.Content, CallID: m.ToolCallID, ToolName: m.ToolName}
		if m.Thinking != "" {
			message.Thoughts = []llm.Thought{{Text: m.Thinking}}
		}
		for _, data := range m.Images {
			message.Images = append(message.Images, llm.Image{MIME: http.DetectContentType(data), Data: data})
		}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, llm.Call{ID: call.ID, Name: call.Function.Name, Args: string(call.Function.Arguments)})
		}
		r.Messages = append(r.Messages, message)
	}
	return nil
}

func (ollama) refusal(reason string) string { return `{"error":` + quote(reason) + `}` }

func (p ollama) overflow(int, int) string {
	return p.refusal("the input length exceeds the context length")
}

func (ollama) stream(_ Request, reply Reply) stream {
	out := stream{contentType: "application/x-ndjson"}
	line := func(message, rest string) {
		out.pieces = append(out.pieces, `{"message":{"role":"assistant",`+message+`},`+rest+"}\n")
	}
	for _, thought := range reply.Thoughts {
		line(`"content":"","thinking":`+quote(thought.Text), `"done":false`)
	}
	for _, text := range halves(reply.Text) {
		line(`"content":`+quote(text), `"done":false`)
	}
	for _, call := range reply.Calls {
		// This service sends a call whole or not at all.
		if codec.IsObject(call.Args) {
			line(fmt.Sprintf(`"content":"","tool_calls":[{"id":%s,"function":{"name":%s,"arguments":%s}}]`, quote(call.ID), quote(call.Name), call.Args), `"done":false`)
		}
	}
	out.closing = min(1, len(out.pieces))
	line(`"content":""`, fmt.Sprintf(`"done":true,"done_reason":%q,"prompt_eval_count":%d,"eval_count":%d`, reply.ending("stop", "stop", "length"), reply.Usage.Prompt(), reply.Usage.Output))
	return out
}
