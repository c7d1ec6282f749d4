package store

import (
	"database/sql"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// An UndoTurn is a turn that changed something, or an undo.
type UndoTurn struct {
	ID           int64
	Run          turn.RunID
	Conversation turn.ConversationID
	// Person is empty for the owner, and Group for a direct chat.
	Person, Group string
	Authority     turn.Authority
	Title         string
	// Undoes is what it takes back, if Depth is above zero. An undo of an undo has the depth 2.
	Undoes  int64
	Depth   int
	Undone  bool
	Changed time.Time
	Bytes   int64
}

const selectUndoTurn = `
	SELECT id, run, conversation, person, group_chat, authority, title, undoes, depth, undone, changed_at,
		(SELECT coalesce(sum(bytes), 0) FROM undo_batches WHERE turn = undo_turns.id)
	FROM undo_turns `

const newestUndoFirst = ` ORDER BY (SELECT max(seq) FROM undo_batches WHERE turn = undo_turns.id) DESC`

func undoTurnColumns(t *UndoTurn) []any {
	return []any{&t.ID, &t.Run, &t.Conversation, &t.Person, &t.Group, asJSON{&t.Authority}, &t.Title, &t.Undoes, &t.Depth, &t.Undone, asTime{&t.Changed}, &t.Bytes}
}

// UndoTurn returns a turn by its number, or [ErrNotFound].
func (r Reader) UndoTurn(id int64) (UndoTurn, error) {
	return one(r, undoTurnColumns, selectUndoTurn+`WHERE id = ?`, id)
}

// UndoTurnOf returns a turn by its run, or [ErrNotFound].
func (r Reader) UndoTurnOf(run turn.RunID) (UndoTurn, error) {
	return one(r, undoTurnColumns, selectUndoTurn+`WHERE run = ?`, run)
}

// UndoTurns returns a person's turns in one group, or everywhere for "", last changed first.
func (r Reader) UndoTurns(person, group string) ([]UndoTurn, error) {
	return list(r, undoTurnColumns, selectUndoTurn+`WHERE person = ? AND `+matching("group_chat", group)+newestUndoFirst, person, group)
}

// AllUndoTurns returns everyone's turns, last changed first.
func (r Reader) AllUndoTurns() ([]UndoTurn, error) {
	return list(r, undoTurnColumns, selectUndoTurn+newestUndoFirst)
}

// UndoBytes returns how much undo keeps in all.
func (r Reader) UndoBytes() (int64, error) {
	return one(r, scalar[int64], `SELECT coalesce(sum(bytes), 0) FROM undo_batches`)
}

// OriginOfRun returns the conversation of a run, and its request unless it has ended. For an
// unknown run it returns [ErrNotFound].
func (r Reader) OriginOfRun(run turn.RunID) (in turn.ConversationID, req *turn.Request, err error) {
	in, err = one(r, func(id *turn.ConversationID) []any { return []any{id, asJSON{&req}} },
		`SELECT conversation, CASE WHEN request = '' OR status = ? THEN 'null' ELSE request END FROM inbox WHERE run = ?`, turn.Failed, run)
	return in, req, err
}

// An UndoBatch is what one command or one call of a tool changed.
type UndoBatch struct {
	ID      string
	Bytes   int64
	Summary []string
}

// PutUndoBatch stores a batch or replaces it, and adds its turn if that is new. A turn that
// changes more is no longer undone.
func (tx *Tx) PutUndoBatch(t UndoTurn, b UndoBatch) error {
	id, err := one(tx.Reader, scalar[int64], `UPDATE undo_turns SET changed_at = ?, undone = 0 WHERE run = ? RETURNING id`, tx.now, t.Run)
	if errors.Is(err, ErrNotFound) {
		id, err = one(tx.Reader, scalar[int64], `
			INSERT INTO undo_turns (run, conversation, person, group_chat, authority, title, undoes, depth, changed_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
			t.Run, t.Conversation, t.Person, t.Group, asJSON{t.Authority}, t.Title, t.Undoes, t.Depth, tx.now)
	}
	if err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO undo_batches (id, turn, bytes, summary) VALUES (?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET bytes = excluded.bytes, summary = excluded.summary`, b.ID, id, b.Bytes, asJSON{b.Summary})
}

// UndoBatches returns a turn's batches, oldest first.
func (r Reader) UndoBatches(id int64) ([]UndoBatch, error) {
	return list(r, func(b *UndoBatch) []any { return []any{&b.ID, &b.Bytes, asJSON{&b.Summary}} },
		`SELECT id, bytes, summary FROM undo_batches WHERE turn = ? ORDER BY seq`, id)
}

// UndoIDs returns the ids of all batches and journals.
func (r Reader) UndoIDs() ([]string, error) {
	return list(r, scalar[string], `SELECT id FROM undo_batches UNION SELECT id FROM undo_journals`)
}

// DeleteUndoBatch removes a batch if there is one, and its turn if that has no other.
func (tx *Tx) DeleteUndoBatch(id string) error {
	owner, err := one(tx.Reader, scalar[int64], `DELETE FROM undo_batches WHERE id = ? RETURNING turn`, id)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return tx.exec(`DELETE FROM undo_turns WHERE id = ? AND NOT EXISTS (SELECT 1 FROM undo_batches WHERE turn = ?)`, owner, owner)
}

// DeleteUndoTurn removes a turn with its batches.
func (tx *Tx) DeleteUndoTurn(id int64) error {
	return tx.exec(`DELETE FROM undo_turns WHERE id = ?`, id)
}

// MarkUndone notes whether a turn has been taken back.
func (tx *Tx) MarkUndone(id int64, undone bool) error {
	return tx.exec(`UPDATE undo_turns SET undone = ? WHERE id = ?`, undone, id)
}

// PutUndoBlob stores data with a batch.
func (tx *Tx) PutUndoBlob(batch, name string, data []byte) error {
	return tx.exec(`
		INSERT INTO undo_blobs (batch, name, data) VALUES (?, ?, coalesce(?, ''))
		ON CONFLICT (batch, name) DO UPDATE SET data = excluded.data`, batch, name, data)
}

// UndoBlob returns data of a batch, or [ErrNotFound].
func (r Reader) UndoBlob(batch, name string) ([]byte, error) {
	return one(r, scalar[[]byte], `SELECT data FROM undo_blobs WHERE batch = ? AND name = ?`, batch, name)
}

// An UndoJournal stands for a journal on disk that is not finished.
type UndoJournal[Actor any] struct {
	ID    string
	Actor Actor
	// Delivered counts the events that were passed on.
	Delivered int
	// Changing says that it has changed something that can be undone.
	Changing bool
	Created  time.Time
}

// UndoJournals returns all that are not finished, oldest first.
func UndoJournals[Actor any](r Reader) ([]UndoJournal[Actor], error) {
	return list(r, func(j *UndoJournal[Actor]) []any {
		return []any{&j.ID, asJSON{&j.Actor}, &j.Delivered, &j.Changing, asTime{&j.Created}}
	}, `SELECT id, actor, delivered, changing, created_at FROM undo_journals ORDER BY created_at, id`)
}

// Put stores the journal's row, or brings it up to date.
func (j UndoJournal[Actor]) Put(tx *Tx) error {
	return tx.exec(`
		INSERT INTO undo_journals (id, actor, delivered, changing, created_at) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET delivered = excluded.delivered, changing = excluded.changing`,
		j.ID, asJSON{j.Actor}, j.Delivered, j.Changing, tx.now)
}

// EndUndoJournal removes a journal's row, and reports whether there was one.
func (tx *Tx) EndUndoJournal(id string) (bool, error) {
	n, err := tx.change(`DELETE FROM undo_journals WHERE id = ?`, id)
	return n > 0, err
}

// DropUndo removes all that undo keeps from a [Snapshot].
func DropUndo(snapshot string) error {
	return inspect(snapshot, func(db *sql.DB) error {
		var tables int
		if err := db.QueryRow(`SELECT count(*) FROM sqlite_schema WHERE name = 'undo_turns'`).Scan(&tables); err != nil || tables == 0 {
			return err
		}
		var used bool
		if err := db.QueryRow(`SELECT EXISTS (SELECT 1 FROM undo_turns) OR EXISTS (SELECT 1 FROM undo_journals)`).Scan(&used); err != nil || !used {
			return err
		}
		_, err := db.Exec(`DELETE FROM undo_blobs; DELETE FROM undo_batches; DELETE FROM undo_turns; DELETE FROM undo_journals; VACUUM`)
		return err
	})
}
