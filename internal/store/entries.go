package store

import (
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

// Entries returns a conversation's history after the given entry.
func (r Reader) Entries(id turn.ConversationID, after EntryID) ([]Entry, error) {
	return list(r, entryColumns, `SELECT id, run, message, created_at FROM entries WHERE conversation = ? AND id > ? ORDER BY id`, id, after)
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
