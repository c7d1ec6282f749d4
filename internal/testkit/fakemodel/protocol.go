package fakemodel

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// A protocol is one vendor's way to ask and answer. It shares no code with the
// providers that it tests.
type protocol interface {
	// decode fills the request from its body, and applies the vendor's own rules.
	decode(*Request) error
	refusal(reason string) (body string)
	overflow(tokens, window int) (body string)
	stream(Request, Reply) stream
}

func protocolFor(path string) (api string, p protocol) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return "openai-completions", openAI{}
	case strings.HasSuffix(path, "/v1/responses"):
		return "openai-responses", responses{}
	case strings.HasSuffix(path, "/v1/messages"):
		return "anthropic-messages", anthropic{}
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return "google-generative-ai", gemini{}
	case strings.HasSuffix(path, "/api/chat"):
		return "ollama", ollama{}
	case strings.HasSuffix(path, "/converse-stream"):
		return "bedrock-converse-stream", bedrock{}
	}
	return "", nil
}

// A stream is a reply in pieces, of which the last closing ones only end it.
type stream struct {
	contentType string
	pieces      []string
	closing     int
}

// data adds a server-sent event.
func (s *stream) data(format string, args ...any) {
	s.pieces = append(s.pieces, "data: "+fmt.Sprintf(format, args...)+"\n\n")
}

// typed adds a server-sent event that is named after its type.
func (s *stream) typed(name, members string, args ...any) {
	s.pieces = append(s.pieces, fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fmt.Sprintf(members, args...)))
}

// ending chooses among a protocol's words for why a reply ended.
func (r Reply) ending(stop, calls, length string) string {
	switch {
	case r.StopReason != "":
		return r.StopReason
	case r.Length:
		return length
	case len(r.Calls) > 0:
		return calls
	default:
		return stop
	}
}

// A reader turns the blocks of protocols that know two roles into messages.
type reader struct {
	*Request
	role   string
	images []llm.Image
}

func (r *reader) start(role string, blocks int) error {
	if blocks == 0 || role == r.role || len(r.images) > 0 {
		return errors.New("roles must alternate, and no message may be empty")
	}
	r.role = role
	if role != "user" {
		r.Messages = append(r.Messages, llm.Message{Role: llm.Assistant})
	}
	return nil
}

func (r *reader) last() *llm.Message { return &r.Messages[len(r.Messages)-1] }

func (r *reader) text(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("text content blocks must contain non-whitespace text")
	}
	if r.role == "user" {
		r.Messages, r.images = append(r.Messages, llm.Message{Role: llm.User, Text: text, Images: r.images}), nil
	} else {
		r.last().Text += text
	}
	return nil
}

// result makes the text that was just read the answer to a call.
func (r *reader) result(id string, failed bool) {
	m := r.last()
	m.Role, m.CallID, m.Failed = llm.Tool, id, failed
}

func strict(data []byte, v any) error {
	return json.Unmarshal(data, v, json.RejectUnknownMembers(true))
}

// halves cuts text in two, as a stream would.
func halves(text string) []string {
	runes := []rune(text)
	return slices.DeleteFunc([]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}, func(s string) bool { return s == "" })
}

func quote(text string) string {
	data, _ := codec.Marshal(text)
	return string(data)
}
