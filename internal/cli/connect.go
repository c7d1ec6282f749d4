package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/rpc"
)

// handoverTimeout is how long a process that is starting or stopping gets to finish.
const handoverTimeout = 30 * time.Second

// claimHome locks the home folder, or else finds a holder that satisfies wanted.
func claimHome(ctx context.Context, dir string, wanted func(home.Holder) bool) (*home.Lock, home.Holder, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, handoverTimeout, fmt.Errorf("%w (%s) and does not let go; end it, or set CHELA_HOME to another folder", home.ErrHeld, dir))
	defer cancel()
	for {
		lock, err := home.Acquire(dir)
		if !errors.Is(err, home.ErrHeld) {
			return lock, home.Holder{}, err
		}
		if holder, err := home.FindHolder(dir); err == nil && wanted(holder) {
			return nil, holder, nil
		}
		if err := backoff.Sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, home.Holder{}, err
		}
	}
}

// connect returns a client of the running gateway. If none runs, this process opens
// the home folder itself until done is called.
func (e *env) connect(ctx context.Context) (client *rpc.Client, done func(), err error) {
	return e.connectWith(ctx, func(*app.Options) error { return nil })
}

// connectWith is connect for a command that has something to prepare if it has to
// open the home folder itself.
func (e *env) connectWith(ctx context.Context, prepare func(*app.Options) error) (client *rpc.Client, done func(), err error) {
	dir, err := home.Locate()
	if err != nil {
		return nil, nil, err
	}
	lock, holder, err := claimHome(ctx, dir, func(home.Holder) bool { return true })
	if err != nil {
		return nil, nil, err
	}
	if lock == nil {
		return &rpc.Client{URL: holder.URL, Token: holder.Token, HTTP: http.DefaultClient}, func() {}, nil
	}
	a, err := e.start(dir, lock, prepare)
	if err != nil {
		return nil, nil, err
	}
	return a.Client(), func() { closeApp(a) }, nil
}

func (e *env) start(dir string, lock *home.Lock, prepare func(*app.Options) error) (*app.App, error) {
	c, err := config.Load(dir, os.Environ())
	o := app.Options{Config: c, Log: e.stderr, Extras: e.extras, Load: func() (*config.Config, error) { return config.Load(dir, os.Environ()) }}
	if self, err := os.Executable(); err == nil {
		o.Dial = []string{self, "doctor", "dial"}
	}
	if err == nil {
		err = prepare(&o)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Release())
	}
	a, err := app.Start(lock, o)
	if err == nil && e.extras.Opened != nil {
		e.extras.Opened(a)
	}
	return a, err
}

// closeApp drains the app's work, unless an interrupt says not to wait.
func closeApp(a *app.App) {
	ctx, stop := interruptible(context.Background())
	defer stop()
	a.Close(ctx)
}
