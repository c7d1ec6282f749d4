package mirror

import (
	"fmt"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

const isoMillis = "2006-01-02T15:04:05.000Z"

type header struct {
	Type       string `json:"type"`
	Version    int    `json:"version"`
	ID         string `json:"id"`
	Timestamp  string `json:"timestamp"`
	Cwd        string `json:"cwd"`
	SessionKey string `json:"sessionKey"`
}

type line struct {
	Type      string  `json:"type"`
	ID        string  `json:"id"`
	ParentID  *string `json:"parentId"`
	Timestamp string  `json:"timestamp"`
	Message   message `json:"message"`
}

type message struct {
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

// Render returns the lines of the entries that follow parent. With no parent, they
// begin with the file's header.
func Render(c store.Conversation, cwd string, parent store.EntryID, entries []store.Entry) (lines []byte, err error) {
	var records []any
	if parent == 0 {
		records = append(records, header{"session", 3, c.UUID, c.Created.Format(isoMillis), cwd, string(c.Session)})
	}
	for _, entry := range entries {
		l := line{Type: "message", ID: lineID(entry.ID), Timestamp: entry.Time.Format(isoMillis), Message: convert(entry)}
		if parent != 0 {
			l.ParentID = new(lineID(parent))
		}
		records, parent = append(records, l), entry.ID
	}
	for _, record := range records {
		data, err := codec.Marshal(record)
		if err != nil {
			return nil, err
		}
		lines = append(append(lines, data...), '\n')
	}
	return lines, nil
}

func lineID(id store.EntryID) string { return fmt.Sprintf("%08x", int64(id)) }

func convert(entry store.Entry) message {
	from := entry.Message
	to := message{Role: string(from.Role), Timestamp: entry.Time.UnixMilli()}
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
