package app

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/engine/dispatch"
)

// Start brings Chela up in a home folder. It takes the lock over, also on failure.
func Start(lock *home.Lock, o Options) (*App, error) {
	if o.Network == nil {
		o.Network = &hostNetwork{net.Dialer{Timeout: 20 * time.Second}}
	}
	a := &App{options: o, lock: lock, started: time.Now(), secrets: &secret.Redactor{}, changing: make(chan struct{}, 1)}
	if err := a.start(); err != nil {
		a.Close(context.Background())
		return nil, a.secrets.RedactError(err)
	}
	return a, nil
}

func (a *App) start() error {
	g := a.newGeneration(a.options.Config, nil)
	a.current.Store(g)
	if err := a.open(); err != nil {
		return err
	}
	if err := g.build(); err != nil {
		return err
	}
	if err := a.putInForce(g); err != nil {
		return err
	}
	if err := a.serve(g); err != nil {
		return err
	}
	g.run()
	a.ready.Store(a.options.Serve)
	a.watchConfig()
	return nil
}

// putInForce has new work done by a generation. Turns under way finish with the one that they began with.
func (a *App) putInForce(g *generation) error {
	a.current.Store(g)
	a.listeners.Replace(g.features.Listeners()...)
	a.dispatcher.Configure(dispatch.Settings{Handler: g.engine.Handler(), MaxConcurrent: g.config.Agents.Defaults.MaxConcurrent, Observe: a.hub.Observe})
	a.log.SetLevel(g.config.Logging)
	return g.features.Start()
}

// serve answers on the port, and takes up what an earlier process left unfinished.
func (a *App) serve(g *generation) error {
	a.port.Serve(a.hub, a.log.Logger)
	a.stopServing = func(ctx context.Context) {
		// Callers that wait get their answers, or learn that their turn was cut short.
		err := errors.Join(a.lock.Withdraw(), a.port.StopAccepting())
		a.dispatcher.Close(ctx)
		a.http.CloseIdleConnections()
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		a.hub.Close(grace)
		a.logFailure(errors.Join(err, a.port.Shutdown(grace)))
	}
	if a.options.Serve {
		if err := a.dispatcher.Recover(); err != nil {
			return err
		}
		a.log.Info("the gateway is running", "url", a.port.URL, "home", g.config.Home, "channels", len(g.routes.Accounts))
	}
	return a.lock.Announce(home.Holder{PID: os.Getpid(), URL: a.client.URL, Token: a.client.Token, Serving: a.options.Serve})
}

// Close shuts down: it takes nothing new, finishes turns, sends replies and closes the
// database. Accepted work gets gateway.shutdownSeconds, or until ctx ends. What is left
// resumes at the next start.
func (a *App) Close(ctx context.Context) {
	a.changing <- struct{}{}
	again := a.closed
	a.closed = true
	<-a.changing
	if again {
		return
	}
	g := a.current.Load()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(g.config.Gateway.ShutdownSeconds)*time.Second)
	defer cancel()
	if a.stopWatching != nil {
		a.stopWatching()
	}
	a.ready.Store(false)
	g.stop()
	if a.stopServing != nil {
		a.stopServing(ctx)
	}
	g.features.Flush(ctx)
	g.close(ctx, nil)
	for _, closer := range slices.Backward(a.closers) {
		closer(ctx)
	}
}

func (a *App) onClose(closer func(context.Context)) { a.closers = append(a.closers, closer) }

func (a *App) closeWith(closer func() error) {
	a.onClose(func(context.Context) { a.logFailure(closer()) })
}

func (a *App) logFailure(err error) {
	if err != nil {
		a.log.Error("cannot shut down cleanly", "error", err)
	}
}
