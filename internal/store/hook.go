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

// An Interruption is an order to stop a session's runs.
type Interruption struct {
	Session turn.SessionKey
	// Who gave the order, and Only is the one run that it means, if it does not mean all.
	Who  string
	Only turn.RunID
}

// The hooks.
var (
	// Enqueuing has a request that is about to enter the inbox.
	Enqueuing = Hook[*turn.Request]{"enqueuing"}
	// Interrupting comes before runs are told to stop.
	Interrupting = Hook[Interruption]{"interrupting"}
	// Finishing has a run whose result and reply have just been written.
	Finishing = Hook[Ending]{"finishing"}
	// Stopping names a session in which everything is being stopped.
	Stopping = Hook[turn.SessionKey]{"stopping"}
)

// On returns a listener that makes f part of every such change. Its error undoes the change.
func (h Hook[T]) On(f func(*Tx, T) error) Listener { return Listener{key: h, f: f} }

func (h Hook[T]) run(tx *Tx, value T) error {
	for _, l := range tx.w.registry.listeners() {
		if l.key != h {
			continue
		}
		if err := l.f.(func(*Tx, T) error)(tx, value); err != nil {
			return err
		}
	}
	return nil
}
