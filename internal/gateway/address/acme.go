package address

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
)

// Folder is where the home folder keeps the ACME account and the certificates, with their keys.
const Folder = "acme"

// A securedPort serves HTTPS with a certificate that it gets at the first connection, and renews.
// The authority checks the name on the same port, by TLS-ALPN-01.
type securedPort struct {
	env     *feature.Env
	host    string
	port    int
	manager *autocert.Manager
	server  *http.Server
	closed  atomic.Bool

	mu       sync.Mutex
	listener net.Listener
	problem  string
}

func newSecuredPort(env *feature.Env, c gateway.Config, handler http.Handler) *securedPort {
	p := &securedPort{env: env, host: c.PublicOrigin.Host(), port: c.ACME.Port}
	// Each authority has a folder, so that a trial's certificate is not served after the switch to a real one.
	authority := fmt.Sprintf("%.6x", sha256.Sum256([]byte(c.ACME.Directory)))
	p.manager = &autocert.Manager{
		Prompt: autocert.AcceptTOS, Email: c.ACME.Email, HostPolicy: autocert.HostWhitelist(p.host),
		Cache:  autocert.DirCache(filepath.Join(env.Home, Folder, authority)),
		Client: &acme.Client{DirectoryURL: c.ACME.Directory, HTTPClient: &http.Client{Transport: p}},
	}
	p.server = &http.Server{
		Handler: handler, ReadHeaderTimeout: time.Minute, ReadTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
		// Scanners fail handshakes all day.
		ErrorLog: slog.NewLogLogger(env.Log.Handler(), slog.LevelDebug),
	}
	return p
}

// RoundTrip reaches the authority until the port is closed. A manager's renewals cannot be stopped otherwise.
func (p *securedPort) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.closed.Load() {
		return nil, net.ErrClosed
	}
	return p.env.HTTP.Transport.RoundTrip(r)
}

// open listens, unless it does already. A port that cannot be had must not stop the chats.
func (p *securedPort) open() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		return nil
	}
	listener, err := p.env.Network.Listen("tcp", fmt.Sprint(":", p.port))
	if err != nil {
		p.problem = fmt.Sprintf("the port for https cannot be opened (%v); stop the program on it, let Chela use low ports, "+
			"or set gateway.acme.port to another and forward 443 to that", err)
		return nil
	}
	p.problem = ""
	p.listener = tls.NewListener(listener, &tls.Config{GetCertificate: p.certificate, NextProtos: []string{"http/1.1", acme.ALPNProto}})
	go func(l net.Listener) { _ = p.server.Serve(l) }(p.listener) // It returns when the listener is closed.
	return nil
}

func (p *securedPort) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	certificate, err := p.manager.GetCertificate(hello)
	if !strings.EqualFold(hello.ServerName, p.host) || slices.Contains(hello.SupportedProtos, acme.ALPNProto) {
		return certificate, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.problem = ""
	} else if p.problem == "" {
		// The first failure has the cause, and those that follow it only say that there is no certificate.
		p.problem = fmt.Sprintf("there is no certificate for %s (%v); its port 443 must lead from the internet to port %d of this machine", p.host, err, p.port)
		p.env.Log.Error(p.problem)
	}
	return certificate, err
}

// problems may be called on a nil port.
func (p *securedPort) problems() []string {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.problem == "" {
		return nil
	}
	return []string{p.problem}
}

func (p *securedPort) close() error {
	p.closed.Store(true)
	p.mu.Lock()
	listener := p.listener
	p.mu.Unlock()
	if listener != nil {
		// The server may not have taken it over yet, and the next config needs the port now.
		_ = listener.Close()
	}
	if err := p.server.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
