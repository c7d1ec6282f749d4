package mirror

import (
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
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
	Type      string   `json:"type"`
	ID        string   `json:"id"`
	ParentID  *string  `json:"parentId"`
	Timestamp string   `json:"timestamp"`
	Message   *Message `json:"message,omitzero"`

	// Of a compaction.
	Summary          string `json:"summary,omitzero"`
	FirstKeptEntryID string `json:"firstKeptEntryId,omitzero"`
	TokensBefore     int    `json:"tokensBefore,omitzero"`
}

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

// Render returns the lines that follow an entry, and the last entry in them. After
// none, they begin with the file's header.
func (m *Mirror) Render(c store.Conversation, after store.EntryID) (lines []byte, last store.EntryID, err error) {
	entries, err := m.db.Entries(c.ID, after)
	checkpoints, checkpointsErr := m.db.Checkpoints(c.ID, after)
	err = errors.Join(err, checkpointsErr)
	write := func(record any) {
		data, marshalErr := codec.Marshal(record)
		lines, err = append(append(lines, data...), '\n'), errors.Join(err, marshalErr)
	}
	var parent *string
	last = after
	if after == 0 {
		write(header{"session", 3, c.UUID, c.Created.Format(isoMillis), m.workspace(c.Session.Agent()), string(c.Session)})
	} else {
		parent = new(lineID(after))
	}
	chain := func(l line) {
		l.ParentID, parent = parent, &l.ID
		write(l)
	}
	for _, entry := range entries {
		for ; len(checkpoints) > 0 && checkpoints[0].Through < entry.ID; checkpoints = checkpoints[1:] {
			if p := checkpoints[0]; p.Compacted > 0 {
				if p.First > p.Through { // it kept nothing, so what follows is the first kept
					p.First = entry.ID
				}
				chain(line{
					Type: "compaction", ID: fmt.Sprintf("c%07x", p.ID), Timestamp: p.Time.Format(isoMillis),
					Summary: p.Summary, FirstKeptEntryID: lineID(p.First), TokensBefore: p.Compacted,
				})
			}
		}
		chain(line{Type: "message", ID: lineID(entry.ID), Timestamp: entry.Time.Format(isoMillis), Message: new(Convert(entry))})
		last = entry.ID
	}
	return lines, last, err
}

func lineID(id store.EntryID) string { return fmt.Sprintf("%08x", int64(id)) }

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
