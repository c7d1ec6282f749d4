package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/feature"
)

const loopback = "127.0.0.1"

// A Port is where the gateway listens. It lasts as long as the process.
type Port struct {
	Number int
	// URL is where this machine reaches it. LocalURL is for the CLI: with TLS that gets a
	// plain port of its own on loopback, so that it needs no certificate.
	URL, LocalURL string

	network   feature.Network
	listeners []net.Listener
	server    *http.Server
	serving   sync.WaitGroup
}

// Listen takes the configured port, on which nothing is answered until [Port.Serve]. A
// process that is no gateway takes any free one on loopback.
func Listen(network feature.Network, c Config, host setting.Host, serving bool) (p *Port, err error) {
	if !serving {
		c = Config{}
	}
	p = &Port{network: network}
	if p.Number, err = p.listen(c.Interface(), c.Port); err != nil {
		return nil, err
	}
	p.URL = fmt.Sprintf("http://%s:%d", loopback, p.Number)
	p.LocalURL = p.URL
	if c.TLS.Enabled {
		if err := p.secure(host.Path(c.TLS.CertPath), host.Path(c.TLS.KeyPath)); err != nil {
			return nil, errors.Join(err, p.StopAccepting())
		}
	}
	return p, nil
}

// listen adds a listener, and returns its port.
func (p *Port) listen(host string, port int) (int, error) {
	listener, err := p.network.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return 0, fmt.Errorf("%w; stop the program on that port (OpenClaw uses it too), or set gateway.port", err)
	}
	p.listeners = append(p.listeners, listener)
	_, taken, _ := net.SplitHostPort(listener.Addr().String())
	return strconv.Atoi(taken)
}

// secure reads the certificate for each connection, so that a renewed one needs no restart.
func (p *Port) secure(certPath, keyPath string) error {
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certPath, keyPath)
		if err != nil {
			return nil, fmt.Errorf("%w; set gateway.tls.certPath and gateway.tls.keyPath to a certificate and its key, in PEM", err)
		}
		return &pair, nil
	}
	if _, err := load(nil); err != nil {
		return err
	}
	p.listeners[0] = tls.NewListener(p.listeners[0], &tls.Config{GetCertificate: load})
	local, err := p.listen(loopback, 0)
	p.URL, p.LocalURL = fmt.Sprintf("https://%s:%d", loopback, p.Number), fmt.Sprintf("http://%s:%d", loopback, local)
	return err
}

// Serve starts to answer.
func (p *Port) Serve(handler http.Handler, log *slog.Logger) {
	p.server = &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	for _, listener := range p.listeners {
		p.serving.Go(func() { _ = p.server.Serve(listener) }) // It returns when the listener is closed.
	}
}

// StopAccepting gives the port up. Requests that have come in are still answered.
func (p *Port) StopAccepting() (err error) {
	for _, listener := range p.listeners {
		err = errors.Join(err, listener.Close())
	}
	p.listeners = nil
	return err
}

// Shutdown follows [Port.StopAccepting]. It cuts off the requests that are still open when ctx ends.
func (p *Port) Shutdown(ctx context.Context) error {
	p.serving.Wait()
	if p.server.Shutdown(ctx) != nil {
		return p.server.Close()
	}
	return nil
}
