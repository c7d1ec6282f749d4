package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// completionRequest is what Chela reads of an OpenAI request. Sampling settings
// belong to the agent and are ignored.
type completionRequest struct {
	Model         string         `json:"model"`
	User          string         `json:"user"`
	Messages      []inputMessage `json:"messages"`
	Tools         []codec.Raw    `json:"tools"`
	Functions     []codec.Raw    `json:"functions"`
	Stream        bool           `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ReasoningEffort string         `json:"reasoning_effort"`
	ResponseFormat  responseFormat `json:"response_format"`
}

type inputMessage struct {
	Role    string    `json:"role"`
	Content codec.Raw `json:"content"`
}

type responseFormat struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Schema codec.Raw `json:"schema"`
	} `json:"json_schema"`
}

// schema returns the JSON Schema of the reply, or nil for free text.
func (f responseFormat) schema() (codec.Raw, error) {
	switch f.Type {
	case "", "text":
		return nil, nil
	case "json_object":
		return codec.Raw(`{"type":"object"}`), nil
	case "json_schema":
		if !codec.IsObject(string(f.JSONSchema.Schema)) {
			return nil, errors.New("response_format.json_schema.schema must be a JSON Schema object")
		}
		return f.JSONSchema.Schema, nil
	}
	return nil, fmt.Errorf("the response_format %q is not supported; use text, json_object or json_schema", f.Type)
}

// turnRequest returns the turn that c asks for. With a user, the session has its
// own history and takes only the last message; without, a throwaway session starts
// from all of them.
func (c *completionRequest) turnRequest(header http.Header, caller rpc.Caller, defaultAgent string) (*turn.Request, error) {
	if len(c.Tools)+len(c.Functions) > 0 {
		return nil, errors.New("this endpoint runs its own tools and cannot call yours; remove `tools` from the request")
	}
	name, agent, _ := strings.Cut(strings.ToLower(cmp.Or(c.Model, "chela")), ":")
	if name != "chela" && name != "openclaw" {
		return nil, fmt.Errorf(`the model %q does not exist; use "chela" or "chela:<agent>"`, c.Model)
	}
	agent = cmp.Or(agent, strings.ToLower(header.Get("X-Openclaw-Agent-Id")), defaultAgent)
	messages, instructions, err := c.conversation()
	if err != nil {
		return nil, err
	}
	last := len(messages) - 1
	req := newRequest(caller, header.Get("Idempotency-Key"), "", messages[last].Text)
	think, err := llm.ParseLevel(strings.Replace(c.ReasoningEffort, "none", "off", 1))
	if err != nil {
		return nil, fmt.Errorf("reasoning_effort: %w", err)
	}
	req.Images, req.Think = messages[last].Images, string(think)
	if req.Schema, err = c.ResponseFormat.schema(); err != nil {
		return nil, err
	}
	switch key := header.Get("X-Openclaw-Session-Key"); {
	case key != "":
		req.Session = turn.ParseSessionKey(key, agent)
	case c.User != "":
		req.Session = turn.NewSessionKey(agent, "openai-user", c.User)
	default:
		req.Session, req.Seed, req.Instructions = turn.NewSessionKey(agent, "openai", string(req.Run())), messages[:last], instructions
	}
	return req, nil
}

func (c *completionRequest) conversation() (messages []llm.Message, instructions string, err error) {
	var system []string
	for i, m := range c.Messages {
		text, images, err := readContent(m.Content)
		if err == nil && len(images) > 0 && m.Role != "user" {
			err = errors.New("only a user message can hold images")
		}
		if err != nil {
			return nil, "", fmt.Errorf("messages[%d]: %w", i, err)
		}
		switch m.Role {
		case "system", "developer":
			system = append(system, text)
		case "user", "assistant":
			messages = append(messages, llm.Message{Role: llm.Role(m.Role), Text: text, Images: images})
		default:
			return nil, "", fmt.Errorf("messages[%d]: the role %q is not supported; use system, user or assistant", i, m.Role)
		}
	}
	if len(messages) == 0 || messages[len(messages)-1].Role != llm.User {
		return nil, "", errors.New("`messages` must end with a user message")
	}
	return messages, strings.Join(system, "\n\n"), nil
}

func readContent(content codec.Raw) (text string, images []llm.Image, err error) {
	if len(content) == 0 || codec.Unmarshal(content, &text) == nil {
		return text, nil, nil
	}
	var parts []struct {
		Type     string    `json:"type"`
		Text     string    `json:"text"`
		ImageURL codec.Raw `json:"image_url"`
	}
	if codec.Unmarshal(content, &parts) != nil {
		return "", nil, errors.New("content must be a string or a list of parts")
	}
	var texts []string
	for _, part := range parts {
		switch part.Type {
		case "text", "input_text", "output_text":
			texts = append(texts, part.Text)
		case "image_url", "input_image":
			var at struct {
				URL string `json:"url"`
			}
			if codec.Unmarshal(part.ImageURL, &at.URL) != nil {
				// If this fails too, the missing URL is reported below.
				_ = codec.Unmarshal(part.ImageURL, &at)
			}
			image, err := llm.ParseImageURL(at.URL)
			if err != nil {
				return "", nil, err
			}
			images = append(images, image)
		default:
			return "", nil, fmt.Errorf("content of type %q is not supported; send text or image_url", part.Type)
		}
	}
	return strings.Join(texts, "\n"), images, nil
}
