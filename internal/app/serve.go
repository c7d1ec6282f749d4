package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/socket"
	"github.com/chela-agent/chela/internal/rpc"
)

// openPort takes the port, on which nothing is answered until startServing. With TLS
// the CLI gets a plain port of its own on loopback, so that it needs no certificate.
func (a *App) openPort() (err error) {
	host, secure := "127.0.0.1", a.Serve && a.Config.Gateway.TLS.Enabled
	if a.Serve {
		a.publicPort = a.Config.Gateway.Port
		if a.Config.Gateway.Bind == "lan" {
			host = ""
		}
	}
	if a.publicPort, err = a.listen(host, a.publicPort); err != nil {
		return err
	}
	local := a.publicPort
	if secure {
		if a.listeners[0], err = a.withTLS(a.listeners[0]); err == nil {
			local, err = a.listen("127.0.0.1", 0)
		}
	}
	a.client = &rpc.Client{URL: fmt.Sprint("http://127.0.0.1:", local), Token: home.NewToken(), HTTP: a.http}
	a.hub = socket.NewHub(a.db, func() *gateway.Server { return a.now().api })
	a.dispatcher = dispatch.New(a.db, a.log)
	if a.db.Shared() {
		a.dispatcher.Share(a.Serve)
	}
	return err
}

// listen adds a listener, and returns its port.
func (a *App) listen(host string, port int) (int, error) {
	listener, err := a.Network.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return 0, fmt.Errorf("%w; stop the program on that port (OpenClaw uses it too), or set gateway.port", err)
	}
	a.listeners = append(a.listeners, listener)
	a.onClose(func(context.Context) { _ = listener.Close() }) // after a start that failed
	_, taken, _ := net.SplitHostPort(listener.Addr().String())
	return strconv.Atoi(taken)
}

// withTLS reads the certificate for each connection, so that a renewed one needs no restart.
func (a *App) withTLS(plain net.Listener) (net.Listener, error) {
	c := a.Config.Gateway.TLS
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(a.Config.Path(c.CertPath), a.Config.Path(c.KeyPath))
		if err != nil {
			return nil, fmt.Errorf("%w; set gateway.tls.certPath and gateway.tls.keyPath to a certificate and its key, in PEM", err)
		}
		return &pair, nil
	}
	_, err := load(nil)
	return tls.NewListener(plain, &tls.Config{GetCertificate: load}), err
}

func (a *App) startServing() error {
	a.serveHTTP()
	if a.Serve {
		if err := a.dispatcher.Recover(); err != nil {
			return err
		}
		scheme := map[bool]string{false: "http", true: "https"}[a.Config.Gateway.TLS.Enabled]
		a.log.Info("the gateway is running", "url", fmt.Sprint(scheme, "://127.0.0.1:", a.publicPort), "home", a.Config.Home, "channels", len(a.accounts))
	}
	return a.lock.Announce(home.Holder{PID: os.Getpid(), URL: a.client.URL, Token: a.client.Token, Serving: a.Serve})
}

func (a *App) buildPath() {
	a.intake = &dispatch.Intake{
		DB: a.db, Log: a.log, Secrets: a.secrets, Routes: a.routes, Roles: a.policy.Roles,
		Bus:      a.bus(),
		Commands: command.NewRouter(a.db, a.commands()...),
	}
	a.intake.Ignored = a.activity.Ignored
	a.intake.Commands.Fallback = a.skills.ownCommand
}

func (a *App) serveHTTP() {
	server := &http.Server{
		Handler: a.hub, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	for _, listener := range a.listeners {
		serving.Go(func() { _ = server.Serve(listener) }) // until it is closed
	}
	a.onClose(func(ctx context.Context) {
		// Callers that wait get their answers, or learn that their turn was cut short.
		err := a.lock.Withdraw()
		for _, listener := range a.listeners {
			err = errors.Join(err, listener.Close())
		}
		a.dispatcher.Close(ctx)
		a.http.CloseIdleConnections()
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		a.hub.Close(grace)
		serving.Wait()
		if server.Shutdown(grace) != nil {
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
		a.spawn(func(ctx context.Context) { a.listenTo(ctx, account) })
	}
	return nil
}
