package store

import (
	"slices"

	"github.com/chela-agent/chela/internal/turn"
)

// A Forgotten is a part of a conversation that is no longer recalled: Entry, or if that is
// zero all that Run wrote and will write.
type Forgotten struct {
	Conversation turn.ConversationID
	Entry        EntryID
	Run          turn.RunID
}

// recalled is the condition that the entry e has not been forgotten.
const recalled = `NOT EXISTS (SELECT 1 FROM forgotten f WHERE f.conversation = e.conversation AND f.run = e.run AND f.entry IN (0, e.id))`

// Forget keeps parts of conversations from being recalled, under the id of that order. Nothing
// is deleted. A conversation that is gone is passed over.
func (tx *Tx) Forget(id string, parts []Forgotten) error {
	for _, p := range parts {
		if err := tx.exec(`INSERT INTO forgotten (conversation, entry, run, forgetting) SELECT id, ?, ?, ? FROM conversations WHERE id = ?`, p.Entry, p.Run, id, p.Conversation); err != nil {
			return err
		}
	}
	return nil
}

// Unforget takes back one order to forget, and returns how many parts that was.
func (tx *Tx) Unforget(id string) (int64, error) {
	return tx.change(`DELETE FROM forgotten WHERE forgetting = ?`, id)
}

// WithoutForgotten returns those of a stretch of one conversation that may be recalled.
func (r Reader) WithoutForgotten(entries []Entry) ([]Entry, error) {
	if len(entries) == 0 {
		return entries, nil
	}
	hidden, err := list(r, scalar[EntryID], `
		SELECT id FROM entries e WHERE conversation = (SELECT conversation FROM entries WHERE id = ?) AND id BETWEEN ? AND ? AND NOT `+recalled,
		entries[0].ID, entries[0].ID, entries[len(entries)-1].ID)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return slices.Contains(hidden, e.ID) }), nil
}
