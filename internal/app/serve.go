package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/chela-agent/chela/internal/bus"
	"github.com/chela-agent/chela/internal/command"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/dispatch"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/home"
	"github.com/chela-agent/chela/internal/rpc"
)

// GatewayToken returns the token that API clients need.
func GatewayToken(c *config.Config) (string, error) {
	if token := string(c.Gateway.Auth.Token); token != "" {
		return token, nil
	}
	return home.Token(c.Home)
}

// openPort takes the port, on which nothing is answered until startServing.
func (a *App) openPort() error {
	listener, err := a.listen()
	if err != nil {
		return err
	}
	a.listener = listener
	a.onClose(func(context.Context) { _ = listener.Close() }) // after a start that failed
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	a.client = &rpc.Client{URL: "http://127.0.0.1:" + port, Token: home.NewToken(), HTTP: a.http}
	a.dispatcher = dispatch.New(a.db, a.log)
	return nil
}

// buildAPI makes the path of a message, and the HTTP way into it.
func (a *App) buildAPI() error {
	token, err := GatewayToken(a.Config)
	if err != nil {
		return err
	}
	a.secrets.Add(token, a.client.Token)

	a.buildPath()
	api := &gateway.Server{
		Methods: a.methods, Routes: a.httpRoutes, Intake: a.intake, Dispatcher: a.dispatcher,
		ChatCompletions: a.Config.Gateway.HTTP.Endpoints.ChatCompletions.Enabled,
		Authenticate:    gateway.Authenticator(a.db, token, a.client.Token),
	}
	a.serveMethods(api)
	a.web = api.Handler()
	return nil
}

func (a *App) startServing() error {
	a.serveHTTP(a.listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { a.now().web.ServeHTTP(w, r) }))
	if a.Serve {
		if err := a.dispatcher.Recover(); err != nil {
			return err
		}
		a.log.Info("the gateway is running", "url", a.client.URL, "home", a.Config.Home, "channels", len(a.accounts))
	}
	return a.lock.Announce(home.Holder{PID: os.Getpid(), URL: a.client.URL, Token: a.client.Token, Serving: a.Serve})
}

func (a *App) buildPath() {
	a.intake = &dispatch.Intake{
		DB: a.db, Log: a.log, Secrets: a.secrets, Routes: a.routes, Roles: a.policy.Roles,
		Bus:      bus.Local{Accept: a.dispatcher.Accept},
		Commands: command.NewRouter(a.db, a.commands()...),
	}
	a.intake.Ignored = a.activity.Ignored
	a.intake.Commands.Fallback = a.skills.ownCommand
}

func (a *App) listen() (net.Listener, error) {
	host, port := "127.0.0.1", 0
	if a.Serve {
		if port = a.Config.Gateway.Port; a.Config.Gateway.Bind == "lan" {
			host = ""
		}
	}
	listener, err := a.Network.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; stop the program on that port (OpenClaw uses it too), or set gateway.port", err)
	}
	return listener, nil
}

func (a *App) serveHTTP(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	a.onClose(func(ctx context.Context) {
		// Callers that wait get their answers, or learn that their turn was cut short.
		err := errors.Join(a.lock.Withdraw(), listener.Close())
		a.dispatcher.Close(ctx)
		a.http.CloseIdleConnections()
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if <-served; server.Shutdown(grace) != nil {
			err = errors.Join(err, server.Close())
		}
		if err != nil {
			a.log.Error("cannot close the HTTP server", "error", err)
		}
	})
}

// resume starts the clocks, and listening to the channels.
func (a *App) resume() error {
	for _, problem := range a.problems() {
		a.log.Warn(problem)
	}
	a.spawn(a.approvals.Expire)
	if !a.Serve {
		return nil
	}
	a.startMaintenance()
	for _, clock := range a.clocks {
		a.spawn(clock)
	}
	for _, account := range a.accounts {
		a.spawn(func(ctx context.Context) { account.Listen(ctx, a.log, a.intake.Receive) })
	}
	return nil
}
