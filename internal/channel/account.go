// Package channel is what all chat services share, so that an adapter only translates:
// who may write, pairing, what a message brings with it, and reconnecting.
package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/chat"
)

const maxReconnectPause = 30 * time.Second

// An Account is one bot on one service.
type Account struct {
	Service, ID string
	Channel     chat.Channel
	State       chat.State
	Access      Access
	Naming      Naming
	// Streaming is how much of a turn its chats see before the reply.
	Streaming string
	// Quoting is which parts of a reply quote its message.
	Quoting string
	// HistoryLimit is how many overheard messages of a group are kept for the next mention.
	HistoryLimit int
	// Commands are for the service's menu.
	Commands func() []chat.Command
	// Sibling returns the account that serves an address, or nil.
	Sibling func(chat.Address) *Account
	// Standby is set among several nodes. It takes a webhook's messages while this node
	// does not listen.
	Standby func(context.Context, *Account, chat.Message) error

	rooms rooms

	mu sync.Mutex
	// receive is set while the account listens.
	receive     chat.Receiver
	lastMessage time.Time
	lastError   error
	errorAt     time.Time
	stopped     bool
}

// Naming says how a service's chats become sessions.
type Naming struct {
	// Group and Thread are the words in a session's key. They are "group" and "thread" if
	// empty; the only other word for a group is "channel".
	Group, Thread string
	// DirectThreads gives each thread of a direct chat a session of its own.
	DirectThreads bool
}

// Is reports whether a name is the account's service, or "service:account".
func (a *Account) Is(name string) bool { return name == a.Service || name == a.Service+":"+a.ID }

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

func (a *Account) locked(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

// Listen receives until ctx ends, reconnecting after failures. Only a
// [chat.PermanentError] makes it give up, and that disturbs no other account. Among
// several nodes it also returns after a [chat.ElsewhereError], and reports that.
func (a *Account) Listen(ctx context.Context, log *slog.Logger, receive func(context.Context, *Account, chat.Message) error) (elsewhere bool) {
	log = log.With("channel", a.Service, "account", a.ID)
	take := a.asReceiver(receive)
	a.locked(func() {
		if a.stopped {
			a.stopped, a.lastError, a.errorAt = false, nil, time.Time{}
		}
		a.receive = take
	})
	defer a.locked(func() { a.receive = nil })
	var menu sync.WaitGroup
	defer menu.Wait()
	menu.Go(func() {
		if err := a.setMenu(ctx); err != nil && ctx.Err() == nil {
			log.Warn("cannot set the command menu; the next start tries again", "error", err)
		}
	})
	for failures := 1; ; failures++ {
		began := time.Now()
		err := a.listenOnce(ctx, take)
		if ctx.Err() != nil {
			return false
		}
		_, permanent := errors.AsType[*chat.PermanentError](err)
		a.locked(func() { a.lastError, a.errorAt, a.stopped = err, time.Now(), permanent })
		if permanent {
			log.Error("a channel has stopped", "error", err)
			return false
		}
		if a.Standby != nil && errors.As(err, new(chat.ElsewhereError)) {
			log.Warn("this node cannot run a channel, and leaves it to another", "error", err)
			return true
		}
		if time.Since(began) > 2*maxReconnectPause {
			failures = 1
		}
		pause := backoff.Delay(failures, time.Second, maxReconnectPause)
		if retry, ok := errors.AsType[*chat.RetryError](err); ok {
			pause = max(pause, retry.After)
		}
		log.Warn("a channel is reconnecting", "retryIn", pause, "error", err)
		if backoff.Sleep(ctx, pause) != nil {
			return false
		}
	}
}

func (a *Account) asReceiver(receive func(context.Context, *Account, chat.Message) error) chat.Receiver {
	return func(ctx context.Context, m chat.Message) error {
		a.locked(func() { a.lastMessage = time.Now() })
		m.Address.Channel, m.Address.Account = a.Service, a.ID
		return receive(ctx, a, m)
	}
}

func (a *Account) listenOnce(ctx context.Context, receive chat.Receiver) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return a.Channel.Listen(ctx, receive)
}

func (a *Account) setMenu(ctx context.Context) error {
	menu, ok := chat.As[chat.Menu](a.Channel)
	if !ok || a.Commands == nil {
		return nil
	}
	commands := a.Commands()
	if last, err := a.State.Get(menuKey); err != nil || last == fmt.Sprint(commands) {
		return err
	}
	if err := menu.SetMenu(ctx, commands); err != nil {
		return err
	}
	return a.State.Set(menuKey, fmt.Sprint(commands))
}

// ServeHTTP passes a request to the account's [chat.Webhook]. a may be nil.
func (a *Account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var hook chat.Webhook
	var receive chat.Receiver
	if a != nil {
		hook, _ = chat.As[chat.Webhook](a.Channel)
		a.locked(func() { receive = a.receive })
		// A host's people must be connected where their replies are sent.
		if _, host := chat.As[chat.Host](a.Channel); receive == nil && a.Standby != nil && !host {
			receive = a.asReceiver(a.Standby)
		}
	}
	switch {
	case hook == nil:
		http.NotFound(w, r)
	case receive == nil:
		http.Error(w, "The channel is not running. Try again later.", http.StatusServiceUnavailable)
	default:
		hook.ServeWebhook(w, r, receive)
	}
}
