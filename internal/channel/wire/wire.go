// Package wire tells a request that never left from one that may have taken effect, and a live socket from a dead one.
package wire

import (
	"cmp"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/chela-agent/chela/internal/chat"
)

// Client returns a client whose failures to connect are a [chat.RetryError]. base may be nil.
func Client(base http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport{cmp.Or(base, http.DefaultTransport)}}
}

type transport struct{ base http.RoundTripper }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := t.base.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	if err != nil && !connected.Load() {
		return nil, &chat.RetryError{Err: err}
	}
	return response, err
}
