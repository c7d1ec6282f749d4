package store

import (
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// An OpenTurn is the request at the head of a session's queue.
type OpenTurn struct {
	Session turn.SessionKey
	Run     turn.RunID
	Status  turn.Status
	// RetryAt is when it next tries a model's service that is down, or zero.
	RetryAt time.Time
	// Moved is when the request came or its conversation last grew.
	Moved time.Time
	// Last is the newest message in its journal, if it has one.
	Last llm.Message
}

// StillTurns returns the open turns that have not moved since a time, and those that wait
// for a model's service however briefly, stillest first.
func (r Reader) StillTurns(since time.Time) ([]OpenTurn, error) {
	return list(r, func(t *OpenTurn) []any {
		return []any{&t.Session, &t.Run, &t.Status, asTime{&t.RetryAt}, asTime{&t.Moved}, asJSON{&t.Last}}
	}, `
		SELECT i.session, i.run, i.status, i.retry_at, max(i.created_at, coalesce(e.created_at, 0)) AS moved, CASE WHEN e.run = i.run THEN e.message ELSE '{}' END
		FROM inbox i JOIN conversations c ON c.id = i.conversation LEFT JOIN entries e ON e.id = c.last_entry
		WHERE i.id IN (SELECT min(id) FROM inbox WHERE finished_at IS NULL GROUP BY session) 
			AND (max(i.created_at, coalesce(e.created_at, 0)) < ? OR i.retry_at IS NOT NULL) ORDER BY moved`, since.UnixMilli())
}

// A Loss is a message that got no answer, or a reply that did not arrive.
type Loss struct {
	Time time.Time `json:"at"`
	// Kind is "ignored", "failed" or "undelivered".
	Kind string `json:"kind"`
	// Where is a session, or a sender or chat as "channel:id".
	Where  string `json:"where"`
	Reason string `json:"reason"`
}

// Losses returns the newest failed turns and refused replies. It looks only at the
// end of the inbox, so its cost does not grow.
func (r Reader) Losses(limit int) ([]Loss, error) {
	return list(r, func(l *Loss) []any { return []any{asTime{&l.Time}, &l.Kind, &l.Where, &l.Reason} }, `
		SELECT finished_at, 'failed', session, substr(reply, 1, 300) FROM inbox WHERE id > (SELECT max(id) - 1000 FROM inbox) AND status = ?
		UNION ALL SELECT failed_at, 'undelivered', channel || ':' || chat, error FROM outbox WHERE failed_at IS NOT NULL
		ORDER BY 1 DESC LIMIT ?`, turn.Failed, limit)
}

// ForgetFinished drops up to limit finished requests from before a time, with the ids of their replies,
// and the refused replies that no job's history refers to. It reports whether more may be left.
func (tx *Tx) ForgetFinished(before time.Time, limit int64) (more bool, err error) {
	n, err := tx.change(`
		DELETE FROM inbox WHERE finished_at < ? AND id IN (SELECT id FROM inbox WHERE finished_at IS NOT NULL ORDER BY id LIMIT ?)`, before.UnixMilli(), limit)
	if err != nil {
		return false, err
	}
	sent, err := tx.change(`DELETE FROM sent_messages WHERE created_at < ? AND id IN (SELECT id FROM sent_messages ORDER BY id LIMIT ?)`, before.UnixMilli(), limit)
	if err != nil {
		return false, err
	}
	return n+sent > 0, tx.exec(`DELETE FROM outbox WHERE failed_at < ? AND run NOT IN (SELECT run FROM job_runs)`, before.UnixMilli())
}
