// Package transcript converts stored history to OpenClaw's form of a message, which its
// session files and its clients both use.
package transcript

import (
	"strconv"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// A Message is a step of a conversation in OpenClaw's form.
type Message struct {
	Role       string         `json:"role"`
	ToolCallID string         `json:"toolCallId,omitzero"`
	ToolName   string         `json:"toolName,omitzero"`
	Content    []block        `json:"content"`
	IsError    *bool          `json:"isError,omitzero"`
	API        string         `json:"api,omitzero"`
	Provider   string         `json:"provider,omitzero"`
	Model      string         `json:"model,omitzero"`
	Usage      *usage         `json:"usage,omitzero"`
	StopReason llm.StopReason `json:"stopReason,omitzero"`
	Timestamp  int64          `json:"timestamp"`
}

type block struct {
	Type      string    `json:"type"`
	Text      string    `json:"text,omitzero"`
	ID        string    `json:"id,omitzero"`
	Name      string    `json:"name,omitzero"`
	Arguments codec.Raw `json:"arguments,omitzero"`
	Thinking  string    `json:"thinking,omitzero"`
	Signature string    `json:"thinkingSignature,omitzero"`
	Data      []byte    `json:"data,omitzero"`
	MIME      string    `json:"mimeType,omitzero"`
}

type usage struct {
	llm.Usage
	TotalTokens int `json:"totalTokens"`
}

// Convert returns an entry in OpenClaw's form.
func Convert(entry store.Entry) Message {
	from := entry.Message
	to := Message{Role: string(from.Role), Timestamp: entry.Time.UnixMilli()}
	for _, thought := range from.Thoughts {
		to.Content = append(to.Content, block{Type: "thinking", Thinking: thought.Text, Signature: thought.Signature})
	}
	for _, image := range from.Images {
		to.Content = append(to.Content, block{Type: "image", Data: image.Data, MIME: image.MIME})
	}
	if from.Text != "" {
		to.Content = append(to.Content, block{Type: "text", Text: from.Text})
	}
	for _, call := range from.Calls {
		if !codec.IsObject(call.Args) {
			call.Args = "{}"
		}
		to.Content = append(to.Content, block{Type: "toolCall", ID: call.ID, Name: call.Name, Arguments: codec.Raw(call.Args)})
	}
	switch from.Role {
	case llm.Tool:
		to.Role, to.ToolCallID, to.ToolName, to.IsError = "toolResult", from.CallID, from.ToolName, &from.Failed
	case llm.Assistant:
		if from.Author == (llm.Author{}) {
			from.Author = llm.Author{Provider: "chela", Model: "gateway-injected"}
		}
		to.API, to.Provider, to.Model = from.Author.API, from.Author.Provider, from.Author.Model
		to.Usage, to.StopReason = &usage{from.Usage, from.Usage.Total()}, from.Stop
	}
	return to
}

// Said returns a message that is only text.
func Said(role llm.Role, text string, at time.Time) *Message {
	return &Message{Role: string(role), Content: []block{{Type: "text", Text: text}}, Timestamp: at.UnixMilli()}
}

// stamp is the time and sender that the model reads before a user's words.
var stamp = lazy.Regexp(`^\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d(?:[^\]"]|"(?:[^"\\]|\\.)*")*\] `)

// Words returns what a message says, without the stamp of a user's.
func Words(m llm.Message) string {
	if m.Role != llm.User {
		return m.Text
	}
	return stamp().ReplaceAllString(m.Text, "")
}

var speaker = lazy.Regexp(`, from ("(?:[^"\\]|\\.)*")`)

// Speaker returns the name in the stamp of a user's message, or "".
func Speaker(m llm.Message) (name string) {
	if found := speaker().FindStringSubmatch(stamp().FindString(m.Text)); found != nil {
		name, _ = strconv.Unquote(found[1]) // A name that is not well quoted is none.
	}
	return name
}
