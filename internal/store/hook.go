package store

import (
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Hook lets a feature commit its part of a change in the same transaction.
type Hook[T any] struct{ name string }

// An Ending is a run as it finishes.
type Ending struct {
	Request      *turn.Request
	Conversation turn.ConversationID
	turn.Result
	// Files are those that the reply names.
	Files []chat.File
}

// The hooks.
var (
	Finishing = Hook[Ending]{"finishing"}
	// Stopping names a session in which everything is being stopped.
	Stopping = Hook[turn.SessionKey]{"stopping"}
)

// Add makes f part of every such change. Its error undoes the change.
func (h Hook[T]) Add(db *DB, f func(*Tx, T) error) { db.listen(h, f) }

func (h Hook[T]) run(tx *Tx, value T) error {
	for _, f := range tx.w.listening(h) {
		if err := f.(func(*Tx, T) error)(tx, value); err != nil {
			return err
		}
	}
	return nil
}
