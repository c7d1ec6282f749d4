package fakemodel

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// A Reply is one scripted answer.
type Reply struct {
	Thoughts []Thought
	Text     string
	Calls    []llm.Call
	// Phase labels Text, and Commentary is a message before it. Only Responses has them.
	Phase, Commentary string
	// Length ends the reply as if the output limit was reached.
	Length bool
	// Usage replaces the usage that follows from the request's size.
	Usage llm.Usage
	// Cost, if set, is the charge that OpenRouter adds to the usage.
	Cost *float64
	// StopReason replaces the protocol's own word for why the reply ended.
	StopReason string
	// Delay passes before the first byte.
	Delay time.Duration
	// Pause passes after each piece of the stream.
	Pause time.Duration
	// Cut drops the connection before the last piece of the reply.
	Cut bool

	// Status, if set, answers with Header and Body instead of a reply.
	Status int
	Header http.Header
	Body   string
}

// A Thought is reasoning, which the fake signs where the protocol can.
type Thought struct {
	Text               string
	Redacted, Unsigned bool
}

// Say is a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// Call is a reply that calls one tool. args is JSON.
func Call(name, args string) Reply { return Reply{Calls: []llm.Call{{Name: name, Args: args}}} }

// Exec is a reply that runs a shell command.
func Exec(command string) Reply {
	args, _ := codec.Marshal(map[string]string{"command": command})
	return Call("exec", string(args))
}

// Events is a reply of exactly these server-sent events.
func Events(data ...string) Reply {
	return Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"}
}

var stamp = regexp.MustCompile(`^\[[^\]]*\] `)

// Unstamped returns a user message without the time that Chela puts before it.
func Unstamped(text string) string { return stamp.ReplaceAllString(text, "") }

// Echo answers a user with "echo: " and their text, and a tool with "result: " and its.
func Echo(r Request) Reply {
	if r.Last().Role == llm.Tool {
		return Say("result: " + r.Last().Text)
	}
	return Say("echo: " + Unstamped(r.Last().Text))
}

// Fail is an answer of the given status, whose error says message.
func Fail(status int, message string) Reply {
	return Reply{Status: status, Body: `{"error":{"message":` + quote(message) + `}}`}
}

// WithinPlan answers as Groq does on a plan of so many tokens a minute: it refuses a
// request whose prompt and reply limit together are more, and leaves the rest to respond.
func WithinPlan(limit int, respond func(Request) Reply) func(Request) Reply {
	return func(r Request) Reply {
		requested := r.Tokens() + r.MaxTokens
		if requested <= limit {
			return respond(r)
		}
		message := fmt.Sprintf("Request too large for model `%s` on tokens per minute (TPM): Limit %d, Requested %d, please reduce your message size.", r.Model, limit, requested)
		return Reply{Status: http.StatusRequestEntityTooLarge, Body: `{"error":{"type":"tokens","code":"rate_limit_exceeded","message":` + quote(message) + `}}`}
	}
}
