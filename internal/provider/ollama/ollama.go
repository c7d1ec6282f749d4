// Package ollama speaks Ollama's native protocol, the only one in which a request
// can set the window.
package ollama

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// API is the protocol's name in config.
const API = "ollama"

type model struct{ *wire.Endpoint }

// New returns the model behind an endpoint.
func New(e *wire.Endpoint) llm.Model { return model{e} }

func (m model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	r := reply{wire.Draft{Endpoint: m.Endpoint, Stream: stream}}
	return r.Finish(m.Post(ctx, "/api/chat", m.Bearer(), m.encode(req), r.read))
}

// BaseURL returns the server's root, given a base URL with or without /v1 or
// anything that OLLAMA_HOST may hold.
func BaseURL(address string) string {
	address, port := strings.TrimSpace(address), ""
	if !strings.Contains(address, "://") {
		address, port = "http://"+address, "11434"
	}
	u, err := url.Parse(strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1"))
	if err != nil {
		return address // The first request reports the malformed address.
	}
	host := u.Hostname()
	if host == "" || net.ParseIP(host).IsUnspecified() {
		// Such an address says where the server listens, and cannot be dialled.
		host = "127.0.0.1"
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(host, cmp.Or(u.Port(), port)), ":")
	return u.String()
}
