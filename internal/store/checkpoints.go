package store

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A Checkpoint says how a conversation is shortened for the model. Its zero value
// shortens nothing. Its JSON form is a stored format.
type Checkpoint struct {
	ID   int64     `json:"-"`
	Time time.Time `json:"-"`
	// Through is the last entry at the time.
	Through EntryID `json:"-"`

	// Summary stands for all entries before First.
	First   EntryID `json:"first,omitzero"`
	Summary string  `json:"summary,omitzero"`
	// Rules are a user's own sentences from before First that sound like standing orders.
	Rules []string `json:"rules,omitempty"`
	// Request is the message being answered, if that too was before First.
	Request string `json:"request,omitzero"`
	// Pruned is the entry before which long tool output and images are cut.
	Pruned EntryID `json:"pruned,omitzero"`
	// Dropped lists the user messages whose answers are left out.
	Dropped []EntryID `json:"dropped,omitempty"`

	// Compacted is the size in tokens before this step, if it wrote a new summary.
	Compacted int `json:"compacted,omitzero"`
	// Scale is reported tokens over estimated ones, as last measured.
	Scale float64 `json:"scale,omitzero"`
	// Run made the checkpoint, and its journal begins at RunStart.
	Run      turn.RunID `json:"run,omitzero"`
	RunStart EntryID    `json:"runStart,omitzero"`
}

const selectCheckpoint = `SELECT body, id, through, created_at FROM checkpoints WHERE conversation = ? `

func checkpointColumns(c *Checkpoint) []any {
	return []any{asJSON{c}, &c.ID, &c.Through, asTime{&c.Time}}
}

// Checkpoint returns a conversation's newest checkpoint, or the zero one.
func (r Reader) Checkpoint(id turn.ConversationID) (Checkpoint, error) {
	c, err := one(r, checkpointColumns, selectCheckpoint+`ORDER BY through DESC, id DESC LIMIT 1`, id)
	if errors.Is(err, ErrNotFound) {
		return c, nil
	}
	return c, err
}

// Checkpoints returns those that were made when a conversation had reached an entry.
func (r Reader) Checkpoints(id turn.ConversationID, from EntryID) ([]Checkpoint, error) {
	return list(r, checkpointColumns, selectCheckpoint+`AND through >= ? ORDER BY through, id`, id, from)
}

// AddCheckpoint makes c the conversation's newest checkpoint.
func (tx *Tx) AddCheckpoint(id turn.ConversationID, c Checkpoint) error {
	return tx.exec(`INSERT INTO checkpoints (conversation, through, body, created_at) VALUES (?, ?, ?, ?)`, id, c.Through, asJSON{c}, tx.now)
}
