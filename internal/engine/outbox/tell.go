package outbox

import (
	"cmp"
	"errors"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Telling is text for a person that no turn of their own session produced.
type Telling struct {
	// Run is the run whose delivery it is.
	Run turn.RunID
	// To holds the chat, if there is one, and the session that remembers the text.
	To turn.Authority
	// Why tells the model where Text came from.
	Why, Text string
	// Outside is the outside text that may be behind Text.
	Outside turn.Sources
	Files   []chat.File
	Buttons []chat.Button
	// As is the reply that gets the text and the buttons, for one that has a name or concerns an earlier message.
	As chat.Reply
}

// Signed returns what one person sends another, set off so that it cannot pass for Chela's words.
// name holds no markup.
func Signed(name, text string) string {
	lines := strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == '\n' || r == '\r' })
	return "From " + name + ":\n" + chat.SetOff(strings.Join(lines, "\n"))
}

// Tell sends text at once, and adds it to the history of the chat's session, so that
// the person can refer to it. If that session is busy, the record waits its turn.
func Tell(tx *store.Tx, t Telling) error {
	if t.To.Address.Chat != "" {
		reply := t.As
		reply.Text, reply.Buttons = t.Text, t.Buttons
		if err := tx.QueueReply(t.Run, t.To.Address, reply, t.Files); err != nil {
			return err
		}
	}
	messages := []llm.Message{{Role: llm.User, Text: "(" + t.Why + ")", Relayed: true}, {Role: llm.Assistant, Text: t.Text, Stop: llm.StopEnd}}
	note := turn.Request{Source: "note:" + string(t.Run), Origin: turn.FromEvent, Authority: t.To, Work: turn.Note{Messages: messages}, Silent: true}
	open, err := tx.OpenWork(note.Session)
	if err != nil {
		return err
	}
	conversation, err := tx.OpenConversation(note.Session, note.User())
	if err == nil {
		err = tx.NoteOutside(conversation, t.Outside...)
	}
	Told.Announce(tx, t)
	if err != nil || len(open) > 0 {
		return errors.Join(err, tx.Publish(&note))
	}
	_, err = tx.Append(conversation, note.Run(), messages...)
	return err
}

// Told carries each [Telling], for clients that have no chat to receive it in.
var Told = store.NewTopic[Telling]("told")

// RelayReplies returns the listener that sends the reply of background work to the chat
// that it was meant for.
func RelayReplies() store.Listener {
	return store.Finishing.On(func(tx *store.Tx, e store.Ending) error {
		req, text := e.Request, turn.Spoken(e.Text)
		if req.Delivers() || req.ReplyTo == nil || text == "" {
			return nil
		}
		if e.Status == turn.Failed {
			text = cmp.Or(req.Job, "Work in the background") + " failed. " + text
		}
		outside, err := tx.Outside(e.Conversation)
		if err != nil {
			return err
		}
		why := strings.TrimSpace("Work in the background has ended. " + req.Job)
		return Tell(tx, Telling{Run: e.Run, To: *req.ReplyTo, Why: why, Text: text, Outside: outside.With(req.OutsideSources()...), Files: e.Files})
	})
}
