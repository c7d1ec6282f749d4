package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A Past is the part of a conversation that finished turns have written.
type Past struct {
	ID      turn.ConversationID
	UUID    string
	Session turn.SessionKey
	// User began the session.
	User      string
	Created   time.Time
	Untrusted bool
	Last      EntryID
	// Forgotten changes whenever a part is forgotten or that is taken back. It is zero if none is.
	Forgotten int64
}

// Among names one session, and those that some users began. Its zero value names all.
type Among struct {
	Session turn.SessionKey
	Users   []string
}

// Pasts lists an agent's conversations.
func (r Reader) Pasts(agent string, among Among) ([]Past, error) {
	where, args := `s.agent = ?`, []any{agent}
	if among.Session != "" || len(among.Users) > 0 {
		where += ` AND s.key IN (SELECT key FROM sessions WHERE user_id IN (SELECT value FROM json_each(?)) UNION SELECT ?)`
		args = append(args, asJSON{among.Users}, among.Session)
	}
	return list(r, func(p *Past) []any {
		return []any{&p.ID, &p.UUID, &p.Session, &p.User, asTime{&p.Created}, &p.Untrusted, &p.Last, &p.Forgotten}
	}, `
		SELECT c.id, c.uuid, c.session, s.user_id, c.created_at, c.untrusted, coalesce((
			SELECT min(e.id) - 1 FROM inbox i JOIN entries e ON e.conversation = c.id AND e.run = i.run
			WHERE i.session = c.session AND i.finished_at IS NULL AND i.conversation = c.id), c.last_entry),
			(SELECT coalesce(sum(id), 0) FROM forgotten WHERE conversation = c.id)
		FROM sessions s CROSS JOIN conversations c ON c.session = s.key WHERE `+where, args...)
}

// Spoken returns at most limit entries of a past after the given one: those in which
// a person or the assistant says something that has not been forgotten.
func (r Reader) Spoken(p Past, after EntryID, limit int) ([]Entry, error) {
	return list(r, entryColumns, `
		SELECT id, run, message, created_at FROM entries e WHERE conversation = ? AND id > ? AND id <= ? AND `+recalled+`
		AND message ->> 'role' IN ('user', 'assistant') AND message ->> 'text' <> '' ORDER BY id LIMIT ?`, p.ID, after, p.Last, limit)
}
