package fakemodel

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// openAI is Chat Completions. A model whose name holds "deepseek", "gemini" or
// "mistral" also has that vendor's rules.
type openAI struct{}

type functionTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string    `json:"name"`
		Description string    `json:"description"`
		Parameters  codec.Raw `json:"parameters"`
	} `json:"function"`
}

func (t functionTool) spec() llm.ToolSpec {
	return llm.ToolSpec{Name: t.Function.Name, Description: t.Function.Description, Schema: t.Function.Parameters}
}

type openAIRequest struct {
	Model      string         `json:"model"`
	Tools      []functionTool `json:"tools"`
	ToolChoice string         `json:"tool_choice"`
	Messages   []struct {
		Role       llm.Role  `json:"role"`
		Content    codec.Raw `json:"content"`
		Reasoning  *string   `json:"reasoning_content"`
		Details    codec.Raw `json:"reasoning_details"`
		ToolCallID string    `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string `json:"id"`
			Type     string `json:"type"`
			Function struct {
				Name      string `json:"name"`
				Arguments string `json:"arguments"`
			} `json:"function"`
			Extra struct {
				Google struct {
					Signature string `json:"thought_signature"`
				} `json:"google"`
			} `json:"extra_content"`
		} `json:"tool_calls"`
	} `json:"messages"`
	Stream              bool      `json:"stream"`
	StreamOptions       codec.Raw `json:"stream_options"`
	MaxTokens           int       `json:"max_tokens"`
	MaxCompletionTokens int       `json:"max_completion_tokens"`
	Temperature         *float64  `json:"temperature"`
	Effort              string    `json:"reasoning_effort"`
	Format              struct {
		Type       string `json:"type"`
		JSONSchema struct {
			Name   string    `json:"name"`
			Schema codec.Raw `json:"schema"`
			Strict bool      `json:"strict"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

func effortLevel(effort string) llm.Level {
	return llm.Level(strings.Replace(effort, "none", "off", 1))
}

func (openAI) decode(r *Request) error {
	var in openAIRequest
	if err := strict(r.Body, &in); err != nil {
		return err
	}
	r.Model, r.TextOnly, r.Think, r.Schema = in.Model, in.ToolChoice == "none", effortLevel(in.Effort), in.Format.JSONSchema.Schema
	r.MaxTokens, r.Temperature = max(in.MaxTokens, in.MaxCompletionTokens), in.Temperature
	for _, t := range in.Tools {
		r.Tools = append(r.Tools, t.spec())
	}
	for i, m := range in.Messages {
		message := llm.Message{Role: m.Role, CallID: m.ToolCallID}
		if err := readContent(m.Content, &message); err != nil {
			return err
		}
		switch {
		case m.Role == "system" && i > 0:
			return fmt.Errorf("message %d: the system message must be first", i)
		case m.Role == "system":
			r.System = message.Text
			continue
		case m.Role != llm.User && len(message.Images) > 0:
			return errors.New("image URLs are only allowed for messages with role user")
		case m.Reasoning != nil:
			message.Thoughts = []llm.Thought{{Text: *m.Reasoning}}
		case len(m.ToolCalls) > 0 && strings.Contains(r.Model, "deepseek"):
			return fmt.Errorf("missing `reasoning_content` field in the assistant message at message index %d", i)
		}
		for _, call := range m.ToolCalls {
			if call.Extra.Google.Signature != "" && !strings.Contains(r.Model, "gemini") {
				return errors.New("extra_content: extra inputs are not permitted")
			}
			message.Calls = append(message.Calls, llm.Call{ID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments, Signature: call.Extra.Google.Signature})
		}
		r.Messages = append(r.Messages, message)
	}
	switch marks := strings.Count(string(r.Body), `"cache_control":`); {
	case marks > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	case marks > 0 && !strings.Contains(r.Model, "/"):
		return errors.New("a part has a property that only gateways take")
	}
	if strings.Contains(r.Model, "gemini") {
		return checkCallSeals(r)
	}
	return nil
}

// readContent reads a string or a list of parts, of either of OpenAI's protocols.
func readContent(content codec.Raw, m *llm.Message) error {
	if content.Kind() != '[' {
		return strict(content, &m.Text)
	}
	var parts []struct {
		Type     string    `json:"type"`
		Text     string    `json:"text"`
		ImageURL codec.Raw `json:"image_url"`
		Detail   string    `json:"detail"`
		Cache    codec.Raw `json:"cache_control"`
	}
	err := strict(content, &parts)
	for _, part := range parts {
		var image struct {
			URL string `json:"url"`
		}
		m.Text += part.Text
		switch part.Type {
		case "image_url":
			err = errors.Join(err, strict(part.ImageURL, &image))
		case "input_image":
			err = errors.Join(err, strict(part.ImageURL, &image.URL))
		default:
			continue
		}
		picture, problem := llm.ParseImageURL(image.URL)
		m.Images, err = append(m.Images, picture), errors.Join(err, problem)
	}
	return err
}

func (openAI) refusal(reason string) string {
	return `{"error":{"type":"invalid_request_error","code":null,"message":` + quote(reason) + `}}`
}

func (openAI) overflow(tokens, window int) string {
	return fmt.Sprintf(`{"error":{"type":"invalid_request_error","code":"context_length_exceeded","message":"%d tokens exceed the limit of %d"}}`, tokens, window)
}

func (openAI) stream(r Request, reply Reply) stream {
	out := stream{closing: 3}
	add := func(delta, finish string) {
		out.data(`{"id":"chatcmpl-1","object":"chat.completion.chunk","choices":[{"index":0,"delta":%s,"finish_reason":%s}],"usage":null}`, delta, finish)
	}
	add(`{"role":"assistant","content":null}`, "null")
	for _, thought := range reply.Thoughts {
		for _, text := range halves(thought.Text) {
			add(`{"reasoning_content":`+quote(text)+`}`, "null")
		}
	}
	for _, text := range halves(reply.Text) {
		add(`{"content":`+quote(text)+`}`, "null")
	}
	for i, call := range reply.Calls {
		extra := ""
		if i == 0 && strings.Contains(r.Model, "gemini") {
			extra = fmt.Sprintf(`,"extra_content":{"google":{"thought_signature":%q}}`, r.Seal(call.Name))
		}
		add(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}%s}]}`, i, quote(call.ID), quote(call.Name), extra), "null")
		for _, args := range halves(call.Args) {
			add(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, quote(args)), "null")
		}
	}
	add("{}", quote(reply.ending("stop", "tool_calls", "length")))
	u, cost := reply.Usage, ""
	if reply.Cost != nil {
		cost = fmt.Sprintf(`,"cost":%g,"is_byok":false,"cost_details":{"upstream_inference_cost":%[1]g}`, *reply.Cost)
	}
	out.data(`{"id":"chatcmpl-1","choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}%s}}`,
		u.Prompt(), u.Output, u.CacheRead, u.CacheWrite, cost)
	out.data("[DONE]")
	return out
}
