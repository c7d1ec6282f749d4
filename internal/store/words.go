package store

import (
	"errors"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// The word index narrows a search of history. It exists only in SQLite, from the first
// search on, and holds nothing that cannot be built again.
const wordsSchema = `
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (list, tokenize = ascii, detail = none, columnsize = 0);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER IF NOT EXISTS words_forget AFTER DELETE ON entries BEGIN DELETE FROM words WHERE rowid = old.id; END;`

// IndexWords adds a batch of entries to the word index, and reports whether more are left.
// words returns what an entry is found by, in lower case and with no ASCII punctuation.
func (db *DB) IndexWords(words func(Entry) []string) (more bool, err error) {
	const batch, indexed = 500, State[EntryID]("last entry in the word index")
	if db.Side() != nil {
		return false, nil
	}
	last, err := indexed.Get(db.Reader)
	entries, readErr := list(db.Reader, entryColumns, `SELECT id, run, message, created_at FROM entries WHERE id > ? ORDER BY id LIMIT ?`, last, batch)
	err = errors.Join(err, readErr)
	if err != nil || len(entries) == 0 && last > 0 {
		return false, err
	}
	lists := make([]string, len(entries))
	for i, e := range entries {
		lists[i] = strings.Join(words(e), " ")
	}
	return len(entries) == batch, db.UpdateUnsynced(func(tx *Tx) error {
		if now, err := indexed.Get(tx.Reader); err != nil || now != last { // Another search was first.
			return err
		}
		if last == 0 {
			if err := db.engine.script(tx.runner, wordsSchema); err != nil {
				return err
			}
		}
		for i, e := range entries {
			last = e.ID
			if lists[i] == "" {
				continue
			}
			if err := tx.exec(`INSERT INTO words (rowid, list) SELECT id, ? FROM entries WHERE id = ?`, lists[i], e.ID); err != nil {
				return err
			}
		}
		return indexed.Set(tx, last)
	})
}

// A SessionEntry is an entry with the session that it is in.
type SessionEntry struct {
	Session turn.SessionKey `json:"session"`
	// Conversation is its public id.
	Conversation string `json:"conversationId"`
	Entry
}

// An EntryFilter picks entries of any conversation. An empty field picks all.
type EntryFilter struct {
	Session turn.SessionKey
	User    string
	// Words are as [DB.IndexWords] got them. They are a hint: entries without them may be picked too.
	Words []string
	// Unfinished says that the last may be only the start of one, which costs as much as it is common.
	Unfinished bool
	Before     EntryID
	Limit      int
}

// FindEntries returns entries, newest first. With words, it needs [DB.IndexWords] to have caught up.
func (db *DB) FindEntries(f EntryFilter) ([]SessionEntry, error) {
	from, id := `entries e CROSS JOIN conversations c ON c.id = e.conversation CROSS JOIN sessions s ON s.key = c.session`, "e.id"
	where, args := `? IN ('', s.user_id)`, []any{f.User}
	switch {
	case f.Session != "":
		from = `sessions s CROSS JOIN conversations c ON c.session = s.key CROSS JOIN entries e ON e.conversation = c.id`
		where, args = where+` AND s.key = ?`, append(args, f.Session)
	case len(f.Words) > 0 && db.Side() == nil:
		from, id = `words CROSS JOIN `+from, "words.rowid"
		where, args = where+` AND e.id = words.rowid AND words MATCH ?`, append(args, `"`+strings.Join(f.Words, `" "`)+`"`+map[bool]string{true: "*"}[f.Unfinished])
	}
	return list(db.Reader, func(e *SessionEntry) []any { return append(entryColumns(&e.Entry), &e.Session, &e.Conversation) },
		`SELECT e.id, e.run, e.message, e.created_at, s.key, c.uuid FROM `+from+` WHERE `+where+` AND `+id+` < ? ORDER BY `+id+` DESC LIMIT ?`,
		append(args, f.Before, f.Limit)...)
}
