package store

import (
	"errors"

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
