package store

import (
	"cmp"
	"math"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Passage is what the inbox knows of a message's way. Times that have not come are zero.
type Passage struct {
	Seq int64
	turn.Result
	Conversation turn.ConversationID
	// Request is kept until the run ends, and without its message if that has failed.
	Request                             turn.Request
	Accepted, Started, Ended, Delivered time.Time
	DeliveredTo                         string
}

// A PassageFilter selects passages. Its zero fields select all.
type PassageFilter struct {
	// Run is an id, or the start of one.
	Run     turn.RunID      `json:"runId,omitzero"`
	Session turn.SessionKey `json:"session,omitzero"`
	Status  turn.Status     `json:"status,omitzero"`
	// Before is the seq of the last one of the previous page.
	Before int64 `json:"before,omitzero"`
	Limit  int   `json:"limit,omitzero"`
}

// Passages returns accepted messages, newest first.
func (r Reader) Passages(f PassageFilter) ([]Passage, error) {
	where, args := `id < ?`, []any{cmp.Or(f.Before, math.MaxInt64)}
	if f.Run != "" {
		where, args = where+` AND run >= ? AND run < ?`, append(args, f.Run, f.Run+"~")
	}
	if f.Session != "" {
		where, args = where+` AND session = ?`, append(args, f.Session)
	}
	if f.Status != "" {
		where, args = where+` AND status = ?`, append(args, f.Status)
	}
	return list(r, func(p *Passage) []any {
		return append(resultColumns(&p.Result), &p.Seq, &p.Conversation, asJSON{&p.Request},
			asTime{&p.Accepted}, asTime{&p.Started}, asTime{&p.Ended}, asTime{&p.Delivered}, &p.DeliveredTo)
	}, `
		SELECT run, session, status, reply, usage, id, conversation, CASE WHEN request = '' THEN '{}' ELSE request END,
			created_at, started_at, finished_at, delivered_at, delivered_to
		FROM inbox WHERE `+where+` ORDER BY id DESC LIMIT ?`, append(args, f.Limit)...)
}

// OpeningEntries returns the first entry of each of a conversation's given runs.
func (r Reader) OpeningEntries(id turn.ConversationID, runs []turn.RunID) ([]Entry, error) {
	return list(r, entryColumns, `
		SELECT id, run, message, created_at FROM entries
		WHERE id IN (SELECT min(id) FROM entries WHERE conversation = ? AND run IN (SELECT value FROM json_each(?)) GROUP BY run)`, id, asJSON{runs})
}

// RunEntries returns what a run added to a conversation.
func (r Reader) RunEntries(id turn.ConversationID, run turn.RunID) ([]Entry, error) {
	return list(r, entryColumns, `SELECT id, run, message, created_at FROM entries WHERE conversation = ? AND run = ? ORDER BY id`, id, run)
}

// RunApprovals returns what a run asked the owner.
func (r Reader) RunApprovals(id turn.ConversationID, run turn.RunID) ([]Approval, error) {
	return list(r, approvalColumns, selectApproval+`WHERE conversation = ? AND run = ? ORDER BY seq`, id, run)
}

// An Undelivered is a reply that waits, or that its chat refused at Failed.
type Undelivered struct {
	ID             int64
	Run            turn.RunID
	To             chat.Address
	Reply          chat.Reply
	Error          string
	Queued, Failed time.Time
	// RetryAt is the next try of one that waits after an error.
	RetryAt time.Time
}

const selectUndelivered = `SELECT id, run, channel, account, chat, reply, error, created_at, failed_at, retry_at FROM outbox `

func undeliveredColumns(u *Undelivered) []any {
	return []any{&u.ID, &u.Run, &u.To.Channel, &u.To.Account, &u.To.Chat, asJSON{&u.Reply}, &u.Error, asTime{&u.Queued}, asTime{&u.Failed}, asTime{&u.RetryAt}}
}

// Undelivered returns the newest replies that have not arrived, of one run or else of all.
func (r Reader) Undelivered(run turn.RunID, limit int) ([]Undelivered, error) {
	return list(r, undeliveredColumns, selectUndelivered+`WHERE ? = '' OR run = ? ORDER BY id DESC LIMIT ?`, run, run, limit)
}

// RetryDelivery puts a refused reply back in its chat's queue, and returns it as it was.
// It fails with [ErrNotFound] for one that was not refused.
func (tx *Tx) RetryDelivery(id int64) (Undelivered, error) {
	u, err := one(tx.Reader, undeliveredColumns, selectUndelivered+`WHERE id = ? AND failed_at IS NOT NULL`, id)
	if err != nil {
		return u, err
	} else if u.Reply.File != nil {
		return u, turn.Notice("A file that was refused is not kept. Ask the agent to send it again.")
	}
	DeliveryReady.Announce(tx, u.To)
	return u, tx.exec(`UPDATE outbox SET failed_at = NULL, error = '', retry_at = NULL, in_flight = 0 WHERE id = ?`, id)
}
