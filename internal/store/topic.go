package store

import (
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Topic announces one kind of committed change. An announcement only wakes its
// listener: the rows are the truth, and a listener scans them when it starts.
type Topic[T any] struct{ name string }

// The topics.
var (
	// WorkReady names a session that may have a turn to run.
	WorkReady = Topic[turn.SessionKey]{"work"}
	// StopAsked names a run that should end now.
	StopAsked = Topic[turn.RunID]{"stop"}
	// SessionStopped names a session in which everything should end now.
	SessionStopped = Topic[turn.SessionKey]{"session stopped"}
	// RunEnding comes just before RunEnded, and has the request too.
	RunEnding = Topic[Ending]{"ending"}
	// SessionChanged names a session that was changed other than by a message.
	SessionChanged = Topic[SessionChange]{"session changed"}
	// RunEnded carries the result of a run.
	RunEnded = Topic[turn.Result]{"ended"}
	// DeliveryReady names a chat that has a reply waiting.
	DeliveryReady = Topic[chat.Address]{"delivery"}
	// Delivered names a chat that has confirmed the whole of a reply.
	Delivered = Topic[chat.Address]{"delivered"}
	// HistoryGrew names a conversation with new entries.
	HistoryGrew = Topic[turn.ConversationID]{"history"}
)

// A SessionChange has the reason "patch", "reset" or "delete".
type SessionChange struct {
	Key    turn.SessionKey
	Reason string
}

// NewTopic returns a topic of another package. Its name must be unique.
func NewTopic[T any](name string) Topic[T] { return Topic[T]{name} }

// On returns a listener that calls f for each announcement, also those of other nodes,
// under the rules of [Tx.AfterCommit].
func (t Topic[T]) On(f func(T)) Listener {
	return Listener{key: t, f: f, topic: t.name, decode: func(data codec.Raw) {
		var value T
		if codec.Unmarshal(data, &value) == nil {
			f(value)
		}
	}}
}

func (t Topic[T]) tell(w *writer, value T) {
	for _, l := range w.registry.listeners() {
		if l.key == t {
			l.f.(func(T))(value)
		}
	}
}

// maxNoticeBytes is the most that other nodes are told at once. They find more by themselves.
const maxNoticeBytes = 256 << 10

// Announce tells the topic's listeners of a value once tx has committed.
func (t Topic[T]) Announce(tx *Tx, value T) {
	tx.AfterCommit(func() { t.tell(tx.w, value) })
	if tx.w.node.Load() == nil {
		return
	}
	if data, err := codec.Marshal(value); err == nil && len(data) <= maxNoticeBytes {
		tx.notices = append(tx.notices, notice{t.name, data})
	}
}
