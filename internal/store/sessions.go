package store

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/chela-agent/chela/internal/turn"
)

// A Conversation is the history of a session between two resets.
type Conversation struct {
	ID      turn.ConversationID
	UUID    string
	Session turn.SessionKey
	Created time.Time
	// MirroredEntry is the last entry in the mirror file, and MirrorStamp is how
	// that file looked when it was written.
	MirroredEntry EntryID
	MirrorStamp   string
}

const selectConversation = `SELECT c.id, c.uuid, c.session, c.created_at, c.mirrored_entry, c.mirror_stamp FROM conversations c `

func conversationColumns(c *Conversation) []any {
	return []any{&c.ID, &c.UUID, &c.Session, asTime{&c.Created}, &c.MirroredEntry, &c.MirrorStamp}
}

// Conversation returns a conversation by its id.
func (r Reader) Conversation(id turn.ConversationID) (Conversation, error) {
	return one(r, conversationColumns, selectConversation+`WHERE c.id = ?`, id)
}

// ConversationByUUID returns a conversation by the id that clients know, or [ErrNotFound].
func (r Reader) ConversationByUUID(id string) (Conversation, error) {
	return one(r, conversationColumns, selectConversation+`WHERE c.uuid = ?`, id)
}

// CurrentConversation returns what the session has said since its last reset, or
// [ErrNotFound] if that is nothing.
func (r Reader) CurrentConversation(key turn.SessionKey) (Conversation, error) {
	return one(r, conversationColumns, selectConversation+`
		JOIN sessions s ON s.key = c.session AND s.generation = c.generation WHERE s.key = ?`, key)
}

// OpenConversation returns the session's current conversation, creating either as
// needed. A new session belongs to user.
func (tx *Tx) OpenConversation(key turn.SessionKey, user string) (turn.ConversationID, error) {
	return tx.conversationAt(key, user, time.Time{})
}

// conversationAt is [Tx.OpenConversation] for a message that the last reset may have
// overtaken on its way through a broker. The zero time is now.
func (tx *Tx) conversationAt(key turn.SessionKey, user string, at time.Time) (turn.ConversationID, error) {
	var reset int64
	generation, err := one(tx.Reader, func(g *int64) []any { return []any{g, &reset} }, `
		INSERT INTO sessions (key, agent, user_id, generation, created_at, updated_at) VALUES (?, ?, ?, 1, ?, ?)
		ON CONFLICT (key) DO UPDATE SET updated_at = excluded.updated_at
		RETURNING generation, reset_at`, key, key.Agent(), user, tx.now, tx.now)
	if err != nil {
		return 0, err
	}
	if !at.IsZero() && at.UnixMilli() < reset && reset <= tx.now+time.Minute.Milliseconds() { // A later reset was written by a clock that was ahead.
		generation--
	}
	id, err := one(tx.Reader, scalar[turn.ConversationID], `SELECT id FROM conversations WHERE session = ? AND generation = ?`, key, generation)
	if !errors.Is(err, ErrNotFound) {
		return id, err
	}
	return one(tx.Reader, scalar[turn.ConversationID], `
		INSERT INTO conversations (uuid, session, generation, created_at) VALUES (?, ?, ?, ?) RETURNING id`,
		uuid.NewString(), key, generation, tx.now)
}

// Reset makes the session's next message start a new conversation. Messages that
// were accepted earlier still join the old one, which is kept.
func (tx *Tx) Reset(key turn.SessionKey) error { return tx.ResetAsOf(key, time.UnixMilli(tx.now)) }

// ResetAsOf is [Tx.Reset] for all messages that were published from a time on.
func (tx *Tx) ResetAsOf(key turn.SessionKey, at time.Time) error {
	SessionChanged.Announce(tx, SessionChange{key, "reset"})
	return tx.exec(`UPDATE sessions SET generation = generation + 1, reset_at = ?, updated_at = ? WHERE key = ?`, at.UnixMilli(), tx.now, key)
}

// ReturnTo makes an earlier conversation of a session its current one. As after a reset, the one
// that it replaces is kept, and gets the messages that were accepted earlier.
func (tx *Tx) ReturnTo(key turn.SessionKey, id turn.ConversationID) error {
	if current, err := tx.CurrentConversation(key); err == nil && current.ID == id {
		return nil
	}
	if err := tx.Reset(key); err != nil {
		return err
	}
	return tx.exec(`UPDATE conversations SET generation = (SELECT generation FROM sessions WHERE key = ?) WHERE id = ? AND session = ?`, key, id, key)
}

// Unmirrored lists the conversations whose mirror file is behind.
func (r Reader) Unmirrored() ([]turn.ConversationID, error) {
	return list(r, scalar[turn.ConversationID], `SELECT id FROM conversations WHERE last_entry > mirrored_entry`)
}

// MarkMirrored records how far a conversation's mirror file goes.
func (tx *Tx) MarkMirrored(id turn.ConversationID, last EntryID, stamp string) error {
	return tx.exec(`UPDATE conversations SET mirrored_entry = ?, mirror_stamp = ? WHERE id = ?`, last, stamp, id)
}
