// Package oauthcallback receives the redirect that ends an OAuth authorization. It
// arrives on loopback if the browser is on this machine, and is pasted if it is not.
package oauthcallback

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// closeTimeout is how long the browser gets to receive its page.
const closeTimeout = time.Second

// A Listener waits on 127.0.0.1 for the browser.
type Listener struct {
	// URL is the redirect address, with the port that was taken.
	URL     string
	server  *http.Server
	answers chan url.Values
}

// Listen takes the port of a redirect address. Port 0, or none, takes a free one.
func Listen(ctx context.Context, address string) (*Listener, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", cmp.Or(u.Port(), "0")))
	if err != nil {
		return nil, err
	}
	l := &Listener{URL: address, answers: make(chan url.Values, 1)}
	if u.Port() == "0" {
		l.URL = "http://" + socket.Addr().String() + u.Path
	}
	l.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(l.receive)}
	go func() { _ = l.server.Serve(socket) }() // It returns when the listener is closed.
	return l, nil
}

func (l *Listener) receive(w http.ResponseWriter, r *http.Request) {
	if !r.URL.Query().Has("state") {
		http.NotFound(w, r)
		return
	}
	fmt.Fprintln(w, "Chela has the answer. You can close this page and return to the terminal.")
	select {
	case l.answers <- r.URL.Query():
	default:
	}
}

// Answers brings the query of each redirect. The caller checks its state.
func (l *Listener) Answers() <-chan url.Values { return l.answers }

// Close frees the port.
func (l *Listener) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_, _ = l.server.Shutdown(ctx), l.server.Close()
}

// Parse returns the query of a pasted redirect address, which may be quoted or broken
// over lines. For any other text the result has no state.
func Parse(pasted string) url.Values {
	address := strings.Trim(strings.Join(strings.Fields(pasted), ""), "\"'`<>")
	address, _, _ = strings.Cut(address, "#")
	_, query, _ := strings.Cut(address, "?")
	answer, _ := url.ParseQuery(query) // The pairs that do parse are still returned.
	return answer
}
