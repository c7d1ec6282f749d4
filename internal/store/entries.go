package store

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// An EntryID rises with the order of history.
type EntryID int64

// An Entry is a stored message.
type Entry struct {
	ID EntryID `json:"id"`
	// Run is the turn that wrote it, if any did.
	Run     turn.RunID  `json:"run_id"`
	Message llm.Message `json:"message"`
	Time    time.Time   `json:"time"`
}

func entryColumns(e *Entry) []any { return []any{&e.ID, &e.Run, asJSON{&e.Message}, asTime{&e.Time}} }

// A page of history ends at whichever of these it reaches first.
const pageEntries, pageBytes = 512, 2 << 20

// EachEntry passes a conversation's history after the given entry to visit, until that fails.
// It has one page in memory, and no query open while visit runs.
func (r Reader) EachEntry(id turn.ConversationID, after EntryID, visit func(Entry) error) error {
	for {
		page, more, err := r.entryPage(id, after)
		for i := 0; err == nil && i < len(page); i++ {
			after, err = page[i].ID, visit(page[i])
		}
		if err != nil || !more {
			return err
		}
	}
}

func (r Reader) entryPage(id turn.ConversationID, after EntryID) (page []Entry, more bool, err error) {
	const query = `SELECT id, run, message, created_at FROM entries WHERE conversation = ? AND id > ? ORDER BY id LIMIT ?`
	err = r.query(query, []any{id, after, pageEntries}, func(rows *sql.Rows) error {
		// A query that is repeated starts afresh.
		page, more = nil, false
		for size := 0; !more && rows.Next(); {
			var e Entry
			var message string
			if err := rows.Scan(&e.ID, &e.Run, &message, asTime{&e.Time}); err != nil {
				return err
			}
			if err := (asJSON{&e.Message}).Scan(message); err != nil {
				return err
			}
			page, size = append(page, e), size+len(message)
			more = len(page) == pageEntries || size >= pageBytes
		}
		return nil
	})
	return page, more, err
}

// Entry returns one entry, or [ErrNotFound].
func (r Reader) Entry(id EntryID) (Entry, error) {
	return one(r, entryColumns, `SELECT id, run, message, created_at FROM entries WHERE id = ?`, id)
}

// CountEntries returns the length of a conversation.
func (r Reader) CountEntries(id turn.ConversationID) (int, error) {
	return one(r, scalar[int], `SELECT count(*) FROM entries WHERE conversation = ?`, id)
}

// Append adds messages to a conversation.
func (tx *Tx) Append(id turn.ConversationID, run turn.RunID, messages ...llm.Message) ([]Entry, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	entries := make([]Entry, len(messages))
	for i, m := range messages {
		entry, err := one(tx.Reader, scalar[EntryID], `
			INSERT INTO entries (conversation, run, message, created_at) VALUES (?, ?, ?, ?) RETURNING id`,
			id, run, asJSON{m}, tx.now)
		if err != nil {
			return nil, err
		}
		entries[i] = Entry{ID: entry, Run: run, Message: m, Time: time.UnixMilli(tx.now).UTC()}
	}
	HistoryGrew.Announce(tx, id)
	return entries, tx.exec(`UPDATE conversations SET last_entry = ? WHERE id = ?`, entries[len(entries)-1].ID, id)
}

// A CallKey names a tool call for good. The ids that models give are not unique.
type CallKey struct {
	// Entry is the assistant message, and Position the call's place in it.
	Entry    EntryID
	Position int
}

func (k CallKey) String() string { return fmt.Sprintf("%d_%d", k.Entry, k.Position) }

// StartCall records that a call with effects is about to run.
func (tx *Tx) StartCall(key CallKey) error {
	return tx.exec(`INSERT INTO started_calls (entry, position) VALUES (?, ?)`, key.Entry, key.Position)
}

// CallStarted reports whether [Tx.StartCall] was committed for a call.
func (r Reader) CallStarted(key CallKey) (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM started_calls WHERE entry = ? AND position = ?)`, key.Entry, key.Position)
}

// EntriesAfter returns the entries of a conversation that follow one.
func (r Reader) EntriesAfter(id turn.ConversationID, after EntryID, limit int) ([]Entry, error) {
	return list(r, entryColumns, `SELECT id, run, message, created_at FROM entries WHERE conversation = ? AND id > ? ORDER BY id LIMIT ?`, id, after, limit)
}
