package outbox

import (
	"context"
	"maps"
	"sync"
)

// requests knows the requests to a chat service that are on their way, so that an outbox can
// close without leaving their outcome in doubt. Its zero value is ready.
type requests struct {
	mu sync.Mutex
	// open has the chat of each request, by a channel that closes when it ends.
	open map[chan struct{}]string
	// held has the chats in which none may begin, and closed says that none may anywhere.
	held   map[string]bool
	closed bool
}

// begin reports whether a request to a chat may start, and returns what must follow it.
func (r *requests) begin(chatID string) (end func(), ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.held[chatID] {
		return nil, false
	}
	if r.open == nil {
		r.open = map[chan struct{}]string{}
	}
	done := make(chan struct{})
	r.open[done] = chatID
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, done)
		close(done)
	}, true
}

// settle waits for the requests that are open now, or until ctx ends. No more begin in their
// chats, or in any if all is set.
func (r *requests) settle(ctx context.Context, all bool) {
	r.mu.Lock()
	open := maps.Clone(r.open)
	r.closed, r.held = all, map[string]bool{}
	for _, chatID := range open {
		r.held[chatID] = true
	}
	r.mu.Unlock()
	for done := range open {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
