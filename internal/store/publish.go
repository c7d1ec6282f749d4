package store

import (
	"errors"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// Publish accepts work that Chela itself has decided on, in the transaction of that
// decision. Publishing the same source twice is harmless.
func (tx *Tx) Publish(req *turn.Request) error {
	if seen, err := tx.Seen(req.Run()); seen || err != nil {
		return err
	}
	return tx.Enqueue(req)
}

// inherit gives a session's conversation the grants that another has.
func (tx *Tx) inherit(key turn.SessionKey, from turn.ConversationID) error {
	to, err := tx.CurrentConversation(key)
	if err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO grants (agent, key, conversation, action)
		SELECT agent, key, ?, action FROM grants WHERE agent = ? AND conversation = ? AND conversation <> 0
		ON CONFLICT DO NOTHING`, to.ID, key.Agent(), from)
}

// A Telling is text for a person that no turn of their own session produced.
type Telling struct {
	// Run is the run whose delivery it is.
	Run turn.RunID
	// To holds the chat, if there is one, and the session that remembers the text.
	To turn.Authority
	// Why tells the model where Text came from.
	Why, Text string
	Untrusted bool
	Files     []chat.File
}

// Tell sends text at once, and adds it to the history of the chat's session, so that
// the person can refer to it. If that session is busy, the record waits its turn.
func (tx *Tx) Tell(t Telling) error {
	if t.To.Address.Chat != "" {
		if err := tx.QueueReply(t.Run, t.To.Address, chat.Reply{Text: t.Text}, t.Files); err != nil {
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
	if err == nil && t.Untrusted {
		err = tx.MarkUntrusted(conversation)
	}
	Told.announce(tx, t)
	if err != nil || len(open) > 0 {
		return errors.Join(err, tx.Publish(&note))
	}
	_, err = tx.Append(conversation, note.Run(), messages...)
	return err
}

// Told carries each [Telling], for clients that have no chat to receive it in.
var Told = Topic[Telling]{"told"}

// Untrusted reports whether a conversation has read text from outside.
func (r Reader) Untrusted(id turn.ConversationID) (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM conversations WHERE id = ? AND untrusted = 1)`, id)
}

// PublishFresh publishes req in a new conversation of its session. That keeps the
// grants of the one before it, or else those of first, so that standing work does
// not ask the owner the same thing each time.
func (tx *Tx) PublishFresh(req *turn.Request, first turn.ConversationID) error {
	if seen, err := tx.Seen(req.Run()); seen || err != nil {
		return err
	}
	if last, err := tx.CurrentConversation(req.Session); err == nil {
		first = last.ID
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	return errors.Join(tx.Reset(req.Session), tx.Enqueue(req), tx.inherit(req.Session, first))
}

// ForgetRuns drops the inbox rows of a conversation's finished runs. It is for
// sources that never repeat.
func (tx *Tx) ForgetRuns(id turn.ConversationID) error {
	return tx.exec(`DELETE FROM inbox WHERE finished_at IS NOT NULL AND run IN (SELECT run FROM entries WHERE conversation = ?)`, id)
}
