package undo

import (
	"errors"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Change is one to something in the database, such as a job, or on a server, such as an event.
type Change struct {
	// Kind names its [Restorer], and ID the thing among those of its kind.
	Kind string `json:"kind"`
	ID   string `json:"id"`
	// Title is what a person calls it, as in "the job Dentist".
	Title string `json:"title"`
	// Before is empty if it was made, and After if it was removed.
	Before codec.Raw `json:"before,omitzero"`
	After  codec.Raw `json:"after,omitzero"`
	// Notable says that a person would miss what it takes away. See [Keeper.disclose].
	Notable bool `json:"notable,omitzero"`
}

// A Restorer takes a change back, and returns the change that this is, or nil if all is as it
// was already. A [turn.Explainer] says why it does not, such as [ErrChangedSince].
type Restorer func(tx *store.Tx, by turn.Authority, c Change) (*Change, error)

// ErrChangedSince refuses to overwrite what somebody has changed since.
const ErrChangedSince = turn.Notice("it has been changed since")

// Register names what takes back changes of a kind. It is called while features are built.
func (k *Keeper) Register(kind string, restore Restorer) { k.kinds[kind] = restore }

// Record notes changes of a request's, in the transaction that makes them.
func (k *Keeper) Record(tx *store.Tx, req *turn.Request, in turn.ConversationID, changes ...Change) error {
	steps := make([]*step, len(changes))
	for i := range changes {
		steps[i] = &step{Change: &changes[i]}
	}
	return k.recordSteps(tx, req, in, steps...)
}

// Lasting notes something that a turn does and that cannot be taken back, so that an undo
// can name it. The words are like "sent a message to Ann".
func (k *Keeper) Lasting(t *turn.Turn, words string) error {
	if !k.config.Enabled {
		return nil
	}
	return k.env.DB.UpdateUnsynced(func(tx *store.Tx) error {
		return k.recordSteps(tx, &t.Request, t.Claim.Conversation, &step{Lasting: words})
	})
}

func (k *Keeper) recordSteps(tx *store.Tx, req *turn.Request, in turn.ConversationID, steps ...*step) error {
	if !k.config.Enabled {
		return nil
	}
	of, err := turnOf(tx.Reader, req, in)
	if err != nil {
		return err
	}
	return k.save(tx, of, &batch{id: newID(), Steps: steps}, nil)
}

// maxSummary is how many of a batch's changes are named in lists.
const maxSummary = 8

// save stores a batch with the images that are not on disk, or removes what there is of an empty one.
func (k *Keeper) save(tx *store.Tx, of store.UndoTurn, b *batch, blobs map[string][]byte) error {
	_, err := tx.Conversation(of.Conversation)
	if deleted := errors.Is(err, store.ErrNotFound); deleted || len(b.Steps) == 0 {
		return errors.Join(tx.DeleteUndoBatch(b.id), k.discard(tx, b.id))
	} else if err != nil {
		return err
	}
	steps, err := codec.Marshal(b)
	if err != nil {
		return err
	}
	row := store.UndoBatch{ID: b.id, Bytes: int64(len(steps)), Summary: abridge(describe(b.Steps, b.Dir, asDone), maxSummary)}
	for _, s := range b.Steps {
		if s.Before.Image != "" {
			row.Bytes += s.Before.Size
		}
	}
	if err := tx.PutUndoBatch(of, row); err != nil {
		return err
	}
	for name, data := range blobs {
		if err := tx.PutUndoBlob(b.id, name, data); err != nil {
			return err
		}
	}
	if err := tx.PutUndoBlob(b.id, stepsBlob, steps); err != nil {
		return err
	}
	return k.makeRoom(tx, of)
}

// load returns a turn's batches, oldest first.
func load(db store.Reader, id int64) (all []*batch, err error) {
	rows, err := db.UndoBatches(id)
	for _, row := range rows {
		data, err := db.UndoBlob(row.ID, stepsBlob)
		if err != nil {
			return nil, err
		}
		b := &batch{id: row.ID}
		if err := codec.Unmarshal(data, b); err != nil {
			return nil, err
		}
		all = append(all, b)
	}
	return all, err
}
