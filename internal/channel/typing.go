package channel

import (
	"context"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/backoff"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// typingDelay spares a quick reply the extra request.
	typingDelay   = 300 * time.Millisecond
	typingRefresh = 4 * time.Second
)

// WithTyping shows the typing indicator for as long as next works on a person's
// message, however that ends.
func WithTyping(accounts []*Account, next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		i := slices.IndexFunc(accounts, func(a *Account) bool { return a.Service == t.Address.Channel && a.ID == t.Address.Account })
		if i < 0 || t.Origin != turn.FromUser {
			return next(ctx, t)
		}
		if typist, ok := accounts[i].Channel.(chat.Typist); ok {
			defer showTyping(ctx, typist, t.Address)()
		}
		return next(ctx, t)
	}
}

func showTyping(ctx context.Context, typist chat.Typist, at chat.Address) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for pause := typingDelay; backoff.Sleep(ctx, pause) == nil; pause = typingRefresh {
			_ = typist.Typing(ctx, at) // a courtesy: the reply does not depend on it
		}
	}()
	return func() {
		cancel()
		<-done // or the indicator could arrive after the reply
	}
}
