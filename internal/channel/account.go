// Package channel is what all chat services share, so that an adapter only
// translates: who may write, pairing, reconnecting and the typing indicator.
package channel

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/backoff"
	"github.com/chela-agent/chela/internal/chat"
)

const maxReconnectPause = 30 * time.Second

// An Account is one bot on one service.
type Account struct {
	Service, ID string
	Channel     chat.Channel
	Access      Access

	mu          sync.Mutex
	lastMessage time.Time
	lastError   error
	errorAt     time.Time
	stopped     bool
}

// Status is how an account is doing.
type Status struct {
	Channel     string    `json:"channel"`
	Account     string    `json:"account"`
	Stopped     bool      `json:"stopped"`
	LastMessage time.Time `json:"lastMessageAt,omitzero"`
	LastError   string    `json:"lastError,omitzero"`
	ErrorAt     time.Time `json:"lastErrorAt,omitzero"`
}

// Status reports on the account.
func (a *Account) Status() Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := Status{Channel: a.Service, Account: a.ID, Stopped: a.stopped, LastMessage: a.lastMessage, ErrorAt: a.errorAt}
	if a.lastError != nil {
		s.LastError = a.lastError.Error()
	}
	return s
}

// Listen receives until ctx ends, reconnecting after failures. Only a
// [chat.PermanentError] makes it give up, and that disturbs no other account.
func (a *Account) Listen(ctx context.Context, log *slog.Logger, receive func(context.Context, *Account, chat.Message) error) {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := a.Channel.Listen(ctx, func(ctx context.Context, m chat.Message) error {
			a.mu.Lock()
			a.lastMessage = time.Now()
			a.mu.Unlock()
			m.Address.Channel, m.Address.Account = a.Service, a.ID
			return receive(ctx, a, m)
		})
		if ctx.Err() != nil {
			return
		}
		_, permanent := errors.AsType[*chat.PermanentError](err)
		a.mu.Lock()
		a.lastError, a.errorAt, a.stopped = err, time.Now(), permanent
		a.mu.Unlock()
		if permanent {
			log.Error("a channel has stopped", "channel", a.Service, "error", err)
			return
		}
		if time.Since(began) > 2*maxReconnectPause {
			failures = 1
		}
		pause := backoff.Delay(failures, time.Second, maxReconnectPause)
		if retry, ok := errors.AsType[*chat.RetryError](err); ok {
			pause = max(pause, retry.After)
		}
		log.Warn("a channel is reconnecting", "channel", a.Service, "retryIn", pause, "error", err)
		if backoff.Sleep(ctx, pause) != nil {
			return
		}
	}
}
