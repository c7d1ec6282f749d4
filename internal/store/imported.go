package store

import (
	"time"

	"github.com/google/uuid"

	"github.com/chela-agent/chela/internal/turn"
)

// AsOf runs f with its writes stamped at another time, for history that happened elsewhere.
func (tx *Tx) AsOf(t time.Time, f func() error) error {
	now := tx.now
	defer func() { tx.now = now }()
	if !t.IsZero() {
		tx.now = t.UnixMilli()
	}
	return f()
}

// AddConversation gives a session an empty conversation: its current one, or else
// its earliest. Those that it has are kept. A new session belongs to user.
func (tx *Tx) AddConversation(key turn.SessionKey, user string, current bool) (turn.ConversationID, error) {
	err := tx.exec(`
		INSERT INTO sessions (key, agent, user_id, generation, created_at, updated_at) VALUES (?, ?, ?, 1, ?, ?)
		ON CONFLICT (key) DO UPDATE SET generation = generation + ?, created_at = min(created_at, excluded.created_at)`,
		key, key.Agent(), user, tx.now, tx.now, current)
	if err != nil {
		return 0, err
	}
	return one(tx.Reader, scalar[turn.ConversationID], `
		INSERT INTO conversations (uuid, session, generation, created_at)
		SELECT ?, key, CASE WHEN ? THEN generation ELSE coalesce((SELECT min(c.generation) FROM conversations c WHERE c.session = key), generation) - 1 END, ?
		FROM sessions WHERE key = ? RETURNING id`, uuid.NewString(), current, tx.now, key)
}

// Touch notes that a session was used, unless it has been used since.
func (tx *Tx) Touch(key turn.SessionKey) error {
	return tx.exec(`UPDATE sessions SET updated_at = max(updated_at, ?) WHERE key = ?`, tx.now, key)
}
