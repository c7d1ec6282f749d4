// Package browser drives the owner's Chromium, which runs only while it is in use.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/chromedp/cdproto/network"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/turn"
)

// maxTimeout bounds what a call may ask for, since other calls wait for it.
const maxTimeout = 5 * time.Minute

// Options configure a [Browser].
type Options struct {
	// Executable is the program. If it is empty, the usual ones are looked for.
	Executable string
	// Dir holds the profile. No other Chromium may use it.
	Dir string
	// Getenv reads the few variables that Chromium is given.
	Getenv              func(name string) string
	Headless, NoSandbox bool
	// Evaluate allows scripts that the caller writes.
	Evaluate bool
	Guard    *netguard.Guard
	Log      *slog.Logger
	// Timeout covers one action. After Idle without any, Chromium is stopped.
	Timeout, Idle time.Duration
}

// A Browser does one action at a time.
type Browser struct {
	Options
	// busy is held by whoever touches the fields below.
	busy    chan struct{}
	running *chromium
	idle    *time.Timer
	closed  bool
	// sessionCookies keep logins across a stop. Chromium saves the other cookies itself.
	sessionCookies []*network.CookieParam
}

// New returns a browser that has not been started.
func New(o Options) *Browser { return &Browser{Options: o, busy: make(chan struct{}, 1)} }

// A Caller is who asks for an action.
type Caller struct {
	// Conversation has a current tab of its own.
	Conversation turn.ConversationID
	// Files opens the folder of downloads and uploads.
	Files func() (backend.Folder, error)
	// Servers, if set, reach what the commands of Turn serve.
	Servers Servers
	Turn    *turn.Turn
}

// Do does an action, and starts Chromium if that takes it. The result can hold
// something even with an error.
func (b *Browser) Do(ctx context.Context, caller Caller, args Args) (result Result, err error) {
	if args, err = b.check(args); err != nil {
		return result, err
	}
	select {
	case b.busy <- struct{}{}:
		defer func() { <-b.busy }()
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
	if b.running != nil && b.running.ctx.Err() != nil || args.Action == "stop" {
		b.stop()
	}
	defer func() { result.Running = b.running != nil }()
	switch {
	case b.closed:
		return result, turn.ErrShutdown
	case args.Action == "stop" || args.Action == "status":
		return result, nil
	case b.running != nil:
	case args.Action == "tabs":
		return result, nil
	case args.Action != "start" && args.TargetURL == "":
		return result, errNoTab
	default:
		if b.running, err = b.launch(ctx); err != nil {
			return result, err
		}
	}
	defer b.restartIdleTimer()
	timeout := cmp.Or(min(time.Duration(max(args.TimeoutMs, 0))*time.Millisecond, maxTimeout), b.Timeout)
	late := fmt.Errorf("that did not finish within %s; take a snapshot to see how far it got, or raise timeoutMs", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()
	c := &call{chromium: b.running, Caller: caller, Args: args, result: &result}
	err = c.run(ctx)
	if err != nil && ctx.Err() != nil {
		c.interrupt()
		err = context.Cause(ctx)
	} else if err != nil && errors.Is(err, context.Canceled) {
		err = errors.New("the browser has crashed or was closed; open the page again")
	}
	return result, err
}

func (b *Browser) restartIdleTimer() {
	if b.idle != nil {
		b.idle.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(b.Idle, func() {
		b.busy <- struct{}{}
		defer func() { <-b.busy }()
		// If an action came first, it has replaced the timer.
		if b.idle == timer {
			b.stop()
		}
	})
	b.idle = timer
}

func (b *Browser) stop() {
	if b.running == nil {
		return
	}
	b.idle.Stop()
	if cookies, err := b.running.sessionCookies(); err == nil {
		b.sessionCookies = cookies
	}
	b.running.quit()
	b.running = nil
}

// Close waits for the action in progress, and stops Chromium for good.
func (b *Browser) Close() {
	b.busy <- struct{}{}
	defer func() { <-b.busy }()
	b.stop()
	b.closed = true
}
