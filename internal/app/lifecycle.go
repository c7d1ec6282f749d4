package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/rpc"
)

type step func() error

// closers undo steps.
type closers []func(context.Context)

func (c *closers) run(ctx context.Context) {
	for _, closer := range slices.Backward(*c) {
		closer(ctx)
	}
	*c = nil
}

// lifecycle is the core's part in starting, changing and stopping.
type lifecycle struct {
	// first is the App that opened the core, and current the one in force.
	first   *App
	current atomic.Pointer[App]
	// changing is held through a reload or a shutdown.
	changing chan struct{}
	closed   bool
	// refusal is why the config's files are not in force, if they are not.
	refusal atomic.Pointer[string]

	opened, serving, watching closers
	// transport is the client that no config has wrapped.
	transport *http.Client
}

// generation is an App's part.
type generation struct {
	built, listening closers
	// undo is the list that the running step adds to.
	undo *closers
	// kept holds what may pass to the next config, and inherited what the last one had.
	kept, inherited map[string]*keepsake
}

type keepsake struct {
	settings, value any
	close           func() error
}

// keep returns what the last config had under a name, if the settings are equal, so
// that a reload does not cost a browser its tabs or a provider its cooldowns. Else it
// returns what create makes, with what closes that or nil.
func keep[T any](a *App, name string, settings any, create func() (T, func() error)) T {
	k := a.inherited[name]
	if k == nil || !reflect.DeepEqual(k.settings, settings) {
		k = &keepsake{settings: settings}
		k.value, k.close = create()
	}
	a.kept[name] = k
	return k.value.(T)
}

// Start brings Chela up in a home folder. It takes the lock over, also on failure.
func Start(lock *home.Lock, o Options) (*App, error) {
	if o.Network == nil {
		o.Network = &hostNetwork{net.Dialer{Timeout: 20 * time.Second}}
	}
	c := &core{lock: lock, started: time.Now(), secrets: &secret.Redactor{}}
	a := c.newApp(o)
	c.first, c.changing, a.undo = a, make(chan struct{}, 1), &c.opened
	c.current.Store(a)
	a.openLog()
	a.closeWith(lock.Release)
	err := a.run(&c.opened, a.opening()...)
	c.transport = a.http
	if err == nil {
		a.db = a.db.View()
		err = a.run(&a.built, slices.Concat(a.building(), []step{a.takeOver}, a.sending())...)
	}
	if err == nil {
		err = a.run(&c.serving, a.startServing)
	}
	if err == nil {
		err = errors.Join(a.run(&a.listening, a.resume), a.run(&c.watching, a.becomeReady, a.watchConfig))
	}
	if err != nil {
		a.Close(context.Background())
		return nil, err
	}
	return a, nil
}

func (c *core) newApp(o Options) *App {
	a := &App{core: c, Options: o, zone: o.Config.Zone(), methods: rpc.Table{}, httpRoutes: map[string]http.Handler{}}
	a.kept = map[string]*keepsake{}
	return a
}

// now returns the App that is in force. Whatever outlives a reload reaches the
// config through it.
func (c *core) now() *App { return c.current.Load() }

func (a *App) run(undo *closers, steps ...step) error {
	a.undo = undo
	for _, step := range steps {
		if err := step(); err != nil {
			return a.secrets.RedactError(err)
		}
	}
	return nil
}

// takeOver puts a in force, between two transactions.
func (a *App) takeOver() error {
	settings := dispatch.Settings{Observe: a.hub.Observe, MaxConcurrent: a.Config.Agents.Defaults.MaxConcurrent, Handler: a.handler(), Queue: a.queue(), Stale: a.stale()}
	return a.db.Switch(func() {
		a.current.Store(a)
		a.dispatcher.Configure(settings)
		a.setLogLevel()
	})
}

// Close shuts down. Accepted work gets gateway.shutdownSeconds to finish, or until
// ctx ends; what is left resumes at the next start.
func (c *core) Close(ctx context.Context) {
	c.changing <- struct{}{}
	again := c.closed
	c.closed = true
	<-c.changing
	if again {
		return
	}
	a := c.now()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(a.Config.Gateway.ShutdownSeconds)*time.Second)
	defer cancel()
	c.watching.run(ctx)
	a.listening.run(ctx)
	c.serving.run(ctx)
	a.retire(ctx, nil)
	c.opened.run(ctx)
}

// retire undoes what a has built, except for what another App keeps too.
func (a *App) retire(ctx context.Context, shared map[string]*keepsake) {
	a.built.run(ctx)
	for name, k := range a.kept {
		if k != shared[name] && k.close != nil {
			a.logFailure(k.close())
		}
	}
}

func (a *App) onClose(closer func(context.Context)) { *a.undo = append(*a.undo, closer) }

func (a *App) closeWith(closer func() error) {
	a.onClose(func(context.Context) { a.logFailure(closer()) })
}

func (a *App) logFailure(err error) {
	if err != nil {
		a.log.Error("cannot shut down cleanly", "error", err)
	}
}

// spawn runs f until the step that calls it is undone.
func (a *App) spawn(f func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	a.onClose(func(context.Context) {
		cancel()
		running.Wait()
	})
}
