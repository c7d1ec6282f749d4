package app

import (
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"
)

// port returns the gateway's port.
func (a *App) port() int { return a.publicPort }

// serveBeside serves on a port beside the gateway's, until stop is called.
func (a *App) serveBeside(host string, port int, handler http.Handler) (stop func(), err error) {
	listener, err := a.Network.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	return func() {
		_ = server.Close()
		<-served
	}, nil
}
