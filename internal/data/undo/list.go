package undo

import (
	"slices"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Turn is one that changed something, or an undo.
type Turn struct {
	ID    int64  `json:"id"`
	AtMs  int64  `json:"atMs"`
	Title string `json:"title"`
	// Changes are phrases of plain text. The last may count those that are left out.
	Changes []string `json:"changes"`
	Undone  bool     `json:"undone,omitzero"`
	// Undoes is the turn that an undo took back. UndoneBy is the undo whose taking back is the redo of this one.
	Undoes   int64 `json:"undoes,omitzero"`
	UndoneBy int64 `json:"undoneBy,omitzero"`
}

// recent returns someone's last turns that changed anything, newest first.
func recent(db store.Reader, by *turn.Authority, limit int) ([]Turn, error) {
	rows, err := db.UndoTurns(viewer(by))
	turns := []Turn{}
	for _, row := range rows[:min(limit, len(rows))] {
		batches, err := db.UndoBatches(row.ID)
		if err != nil {
			return nil, err
		}
		t := Turn{ID: row.ID, AtMs: row.Changed.UnixMilli(), Title: row.Title, Undoes: row.Undoes}
		// An undo that could restore nothing passes over its turn, and has no record of its own.
		t.Undone = row.Undone && slices.ContainsFunc(rows, func(later store.UndoTurn) bool { return later.Undoes == row.ID })
		if t.Undone {
			t.UndoneBy = undoOf(row, rows).ID
		}
		for _, b := range batches {
			if len(t.Changes) > maxSummary {
				t.Changes = append(t.Changes, "and more")
				break
			}
			t.Changes = append(t.Changes, slices.DeleteFunc(b.Summary, func(phrase string) bool { return slices.Contains(t.Changes, phrase) })...)
		}
		turns = append(turns, t)
	}
	return turns, err
}
