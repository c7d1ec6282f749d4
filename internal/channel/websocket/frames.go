package websocket

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

type inbound struct {
	Type        string `json:"type"`
	Token       string `json:"token"`
	ID          string `json:"id"`
	Content     string `json:"content"`
	Context     string `json:"context_id"`
	Attachments []file `json:"attachments"`
}

type outbound struct {
	Type    string        `json:"type"`
	ID      string        `json:"id,omitzero"`
	Content string        `json:"content"`
	Context string        `json:"context_id,omitzero"`
	User    string        `json:"user_id,omitzero"`
	Tool    string        `json:"tool,omitzero"`
	Buttons []chat.Button `json:"buttons,omitempty"`
	File    *file         `json:"file,omitzero"`
}

func (o outbound) encode() []byte {
	data, _ := codec.Marshal(o) // This type always encodes.
	return data
}

type file struct {
	Name string `json:"name"`
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

func progressType(kind chat.ProgressKind) string {
	switch kind {
	case chat.Wrote:
		return "ai_chunk"
	case chat.Restarted:
		return "ai_restart"
	case chat.ToolStarted:
		return "tool_progress"
	case chat.ToolEnded:
		return "tool_result"
	default:
		return "ai_stream_end"
	}
}

// parse reads a user's frame. Whom the frame itself claims to be from is not read.
func parse(data []byte, user string) (in inbound, m chat.Message, err error) {
	err = codec.Unmarshal(data, &in)
	switch {
	case err != nil:
		return in, m, fmt.Errorf(`send JSON like {"type":"message","content":"hello"}: %w`, err)
	case in.Type != "message":
		return in, m, fmt.Errorf(`the type must be "message", not %.40q`, in.Type)
	case !isName(cmp.Or(in.Context, "-")) || !isName(cmp.Or(in.ID, "-")):
		return in, m, errors.New("id and context_id are at most 128 letters, digits and . _ @ -")
	}
	m = chat.Message{
		ID: user + "/" + in.Context + "/" + cmp.Or(in.ID, rand.Text()), Text: in.Content, Time: time.Now(),
		Address: chat.Address{Chat: user, Thread: in.Context}, Sender: chat.Sender{ID: user, Name: user},
	}
	for _, f := range in.Attachments {
		m.Attachments = append(m.Attachments, chat.Attachment{Name: f.Name, MIME: f.MIME, Size: int64(len(f.Data)), Data: f.Data})
	}
	return in, m, nil
}
