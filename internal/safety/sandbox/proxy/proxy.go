// Package proxy is the HTTP proxy that is a sandboxed program's only way out.
package proxy

import (
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/chela-agent/chela/internal/safety/netguard"
)

// What one program can make the gateway hold.
const (
	maxConnections = 256
	maxRefused     = 8
)

// A Proxy serves one program. Its exported fields must not change once it serves.
type Proxy struct {
	Guard *netguard.Guard
	// Allow is asked about each host before it is even resolved, since a name alone
	// can carry data out.
	Allow func(host string) bool
	// Own, if set, connects to the addresses that are the program's own, which need nobody's leave.
	// It reports false for any other.
	Own func(ctx context.Context, address string) (net.Conn, bool)
	// Password, if set, is demanded with the user name "chela".
	Password string
	// Keys and Git need an Authority that the program trusts.
	Keys      []Key
	Git       *Git
	Authority *Authority
	// Roots vouch for the hosts whose TLS is ended. Nil means the system's.
	Roots *x509.CertPool

	transport *http.Transport
	received  atomic.Bool
	mu        sync.Mutex
	refused   []string

	// listedOnly reaches only the ranges that Guard lists.
	listedOnly *http.Transport
	// repositories has each gitRequest that a git server has answered, and logins what Git.Login gave.
	repositories, logins sync.Map
	sshRunning           atomic.Int32
}

// Refused returns the first few hosts that Allow turned down.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// Received reports whether anything has come in from the network.
func (p *Proxy) Received() bool { return p.received.Load() }

// Serve serves until the listener closes, and then ends every connection.
func (p *Proxy) Serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p.transport = &http.Transport{
		DialContext: p.dial, TLSClientConfig: &tls.Config{RootCAs: p.Roots},
		TLSHandshakeTimeout: 20 * time.Second, MaxIdleConns: maxConnections,
	}
	defer p.transport.CloseIdleConnections()
	p.listedOnly = &http.Transport{DialContext: p.dialListed}
	defer p.listedOnly.CloseIdleConnections()
	serve(ctx, netutil.LimitListener(listener, maxConnections), p.handle)
}

// quiet is for errors that the program sees for itself.
var quiet = log.New(io.Discard, "", 0)

func serve(ctx context.Context, listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ErrorLog: quiet, MaxHeaderBytes: 64 << 10, BaseContext: func(net.Listener) context.Context { return ctx }}
	_, _ = server.Serve(listener), server.Close()
}

// otherProtocols are the ports of SSH, mail, news, LDAP, chat and databases.
var otherProtocols = []string{"22", "25", "110", "143", "465", "563", "587", "636", "993", "995", "1883", "3306", "4190", "5222", "5432", "6379", "6667", "6697", "8883"}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func comesFrom(r *http.Request, user, password string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(basic(user, password))) == 1
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	git := p.Git != nil && comesFrom(r, "git", p.Git.Password)
	if p.Password != "" && !git && !comesFrom(r, "chela", p.Password) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="chela"`)
		http.Error(w, "chela: use the proxy's address as $https_proxy has it", http.StatusProxyAuthRequired)
		return
	}
	host, ok := netguard.Host(r.URL.Hostname())
	if !ok || r.Method != http.MethodConnect && r.URL.Scheme != "http" {
		http.Error(w, "chela: this proxy takes CONNECT, and requests for http:// addresses", http.StatusBadRequest)
		return
	}
	own := p.isOwn(r)
	if address, err := netip.ParseAddr(host); err == nil && !own && !p.Guard.Permits(address) {
		fail(w, &netguard.PrivateError{Host: host, Address: address}) // No approval could allow this address.
		return
	}
	secure := r.Method == http.MethodConnect
	keys := keysFor(p.Keys, host, secure)
	if secure && slices.Contains(otherProtocols, r.URL.Port()) {
		// A key can go only into HTTP, so this is a host like any other.
		keys = nil
	}
	forward := p.forward
	if git {
		forward = p.forwardGit
	}
	switch {
	case len(keys) == 0 && !own && !p.Allow(host):
		p.noteRefusal(host)
		http.Error(w, "chela: the owner has not allowed "+host, http.StatusForbidden)
	case own && !secure:
		p.forward(w, r.WithContext(context.WithValue(r.Context(), ownKey{}, true)), "http", r.URL.Host, nil)
	case own:
		p.tunnel(w, r.WithContext(context.WithValue(r.Context(), ownKey{}, true)))
	case !secure:
		forward(w, r, "http", r.URL.Host, keys)
	case git && r.URL.Port() == "22":
		p.serveSSH(w, r, host)
	case len(keys) == 0 && !git:
		p.tunnel(w, r)
	default:
		p.intercept(w, r, host, func(w http.ResponseWriter, inner *http.Request) {
			forward(w, inner, "https", strings.TrimSuffix(r.URL.Host, ":443"), keys)
		})
	}
}

// ownKey marks the context of a request that may go only to [Proxy.Own].
type ownKey struct{}

func (p *Proxy) isOwn(r *http.Request) bool {
	if p.Own == nil {
		return false
	}
	conn, own := p.Own(r.Context(), net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80")))
	if own {
		_ = conn.Close()
	}
	return own
}

func (p *Proxy) noteRefusal(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRefused && !slices.Contains(p.refused, host) {
		p.refused = append(p.refused, host)
	}
}

// forward sends a request to the host that was allowed, whatever its Host header says.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, scheme, host string, keys []Key) {
	swap := newSwap(keys)
	(&httputil.ReverseProxy{
		Transport: p.transport, ErrorLog: quiet, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery, r.Out.Host = scheme, host, r.In.URL.RawQuery, host
			swap.request(r.Out)
		},
		ModifyResponse: func(response *http.Response) error {
			if p.Git != nil {
				p.noteRepository(response)
			}
			return swap.response(response)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, swap.error(err)) },
	}).ServeHTTP(swap.writer(w), r)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	upstream, err := p.dial(r.Context(), "tcp", r.URL.Host)
	if err != nil {
		fail(w, err)
		return
	}
	defer func() { _ = upstream.Close() }()
	client, err := accept(w, r)
	if err != nil {
		return
	}
	splice(client, upstream)
}

// splice joins two connections until either ends.
func splice(client, upstream net.Conn) {
	defer func() { _ = client.Close() }()
	go func() {
		_, _ = io.Copy(upstream, client)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(client, upstream)
}

// accept agrees to a CONNECT, and returns the connection.
func accept(w http.ResponseWriter, r *http.Request) (net.Conn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(r.Context(), func() { _ = conn.Close() })
	_, err = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	return readerConn{conn, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), conn)}, err
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if _, private := errors.AsType[*netguard.PrivateError](err); private {
		status = http.StatusForbidden
	}
	http.Error(w, "chela: "+err.Error(), status)
}

func (p *Proxy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if ctx.Value(ownKey{}) != nil {
		if conn, own := p.Own(ctx, address); own {
			return conn, nil
		}
		return nil, errors.New("the server at " + address + " has stopped")
	}
	return p.noticing(p.Guard.DialContext(ctx, network, address))
}

// noticing has [Proxy.Received] follow a new connection.
func (p *Proxy) noticing(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return readerConn{conn, noticingReader{conn, &p.received}}, nil
}

type readerConn struct {
	net.Conn
	reader io.Reader
}

func (c readerConn) Read(b []byte) (int, error) { return c.reader.Read(b) }

type noticingReader struct {
	io.Reader
	seen *atomic.Bool
}

func (r noticingReader) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	if n > 0 {
		r.seen.Store(true)
	}
	return n, err
}
