package store

import "github.com/chela-agent/chela/internal/turn"

// A Recollection is a text that was recalled for a message.
type Recollection struct {
	// Source says where it is from, in words for the model.
	Source, Text string
	// Origin is the conversation that it is from, or zero.
	Origin turn.ConversationID
}

type recalledRow struct {
	Recollection
	entry    EntryID
	position int
}

// AddRecalled keeps the passages for an entry. One whose conversation is gone is passed over.
func (tx *Tx) AddRecalled(id turn.ConversationID, entry EntryID, passages []Recollection) error {
	for i, p := range passages {
		err := tx.exec(`
			INSERT INTO recalled (conversation, entry, position, origin, source, text) SELECT ?, ?, ?, nullif(?, 0), ?, ?
			WHERE ? = 0 OR EXISTS (SELECT 1 FROM conversations WHERE id = ?)`, id, entry, i, p.Origin, p.Source, p.Text, p.Origin, p.Origin)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Reader) recalledRows(id turn.ConversationID, from EntryID) ([]recalledRow, error) {
	return list(r, func(r *recalledRow) []any { return []any{&r.entry, &r.position, &r.Origin, &r.Source, &r.Text} }, `
		SELECT entry, position, coalesce(origin, 0), source, text FROM recalled WHERE conversation = ? AND entry >= ? ORDER BY entry, position`, id, from)
}

// Recalled returns the passages for a conversation's entries from one on.
func (r Reader) Recalled(id turn.ConversationID, from EntryID) (map[EntryID][]Recollection, error) {
	rows, err := r.recalledRows(id, from)
	passages := map[EntryID][]Recollection{}
	for _, row := range rows {
		passages[row.entry] = append(passages[row.entry], row.Recollection)
	}
	return passages, err
}

// DropRecalled erases those of a conversation's passages that drop chooses.
func (tx *Tx) DropRecalled(id turn.ConversationID, drop func(Recollection) bool) error {
	rows, err := tx.recalledRows(id, 0)
	for _, row := range rows {
		if err == nil && drop(row.Recollection) {
			err = tx.exec(`DELETE FROM recalled WHERE conversation = ? AND entry = ? AND position = ?`, id, row.entry, row.position)
		}
	}
	return err
}
