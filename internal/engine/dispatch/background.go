package dispatch

import (
	"slices"
	"sync"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// backgroundSlots lets jobs, heartbeats and hooks take only a part of the slots, so that a
// person's message finds one free however many of those are due.
type backgroundSlots struct {
	wake func(turn.SessionKey)

	mu      sync.Mutex
	limit   int
	running map[turn.SessionKey]bool
	// waiting has the sessions that were turned away, the first one first.
	waiting []turn.SessionKey
}

// setLimit keeps a quarter of all slots for people, and at least one unless there is only one.
func (b *backgroundSlots) setLimit(all int) {
	b.mu.Lock()
	b.limit = max(1, all-max(1, all/4))
	b.mu.Unlock()
	b.leave("")
}

// inBackground reports whether nobody waits for a session's open requests. One that was told
// to stop only has to end.
func inBackground(open []store.Work) bool {
	return !slices.ContainsFunc(open, func(w store.Work) bool { return w.Request.Job == "" || w.Stop })
}

// enter takes a slot for a session. If there is none, the session is woken when its turn comes.
func (b *backgroundSlots) enter(key turn.SessionKey) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running[key] || len(b.running) < b.limit {
		b.running[key] = true
		return true
	}
	if !slices.Contains(b.waiting, key) {
		b.waiting = append(b.waiting, key)
	}
	return false
}

// leave follows every look at a session, whether or not it had a slot. It passes each free
// slot to the session that has waited longest.
func (b *backgroundSlots) leave(key turn.SessionKey) {
	b.mu.Lock()
	delete(b.running, key)
	next := slices.Clone(b.waiting[:min(len(b.waiting), max(0, b.limit-len(b.running)))])
	b.waiting = b.waiting[len(next):]
	for _, key := range next {
		b.running[key] = true
	}
	b.mu.Unlock()
	for _, key := range next {
		b.wake(key)
	}
}
