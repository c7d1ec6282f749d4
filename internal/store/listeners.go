package store

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chela-agent/chela/internal/base/codec"
)

// A Listener is a function for a [Topic] or a [Hook]. It does nothing until it is subscribed.
type Listener struct {
	// key is the topic or the hook.
	key, f any
	// topic and decode take an announcement of another node. A hook has neither.
	topic  string
	decode func(codec.Raw)
}

// A Subscription is a group of listeners, which come and go together.
type Subscription struct {
	registry  *registry
	listeners []Listener
}

// Subscribe has listeners called from now on, after those of earlier subscriptions.
func (db *DB) Subscribe(listeners ...Listener) *Subscription {
	s := &Subscription{registry: &db.registry, listeners: listeners}
	s.registry.change(func() { s.registry.subscriptions = append(s.registry.subscriptions, s) })
	return s
}

// Replace puts other listeners in place of the subscription's. Each announcement reaches
// either the old ones or the new ones.
func (s *Subscription) Replace(listeners ...Listener) {
	s.registry.change(func() { s.listeners = listeners })
}

// Cancel ends the subscription. A call that has begun may still be running.
func (s *Subscription) Cancel() {
	s.registry.change(func() {
		s.registry.subscriptions = slices.DeleteFunc(s.registry.subscriptions, func(other *Subscription) bool { return other == s })
	})
}

// A registry holds the subscriptions of a database.
type registry struct {
	mu            sync.Mutex
	subscriptions []*Subscription
	// all is rebuilt at each change, so that announcing takes no lock.
	all atomic.Pointer[[]Listener]
}

func (r *registry) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
	var all []Listener
	for _, s := range r.subscriptions {
		all = append(all, s.listeners...)
	}
	r.all.Store(&all)
}

func (r *registry) listeners() []Listener {
	if all := r.all.Load(); all != nil {
		return *all
	}
	return nil
}

// deliver passes on an announcement of another node.
func (r *registry) deliver(topic string, data codec.Raw) {
	for _, l := range r.listeners() {
		if l.decode != nil && l.topic == topic {
			l.decode(data)
		}
	}
}
