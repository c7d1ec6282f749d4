// Package socket serves the method table and events over WebSocket, in OpenClaw's
// frames and as JSON-RPC 2.0.
package socket

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const maxConnections = 1024

// A Hub has all of the API's state that outlasts a change of config. It is the
// handler of the gateway's port.
type Hub struct {
	// Logins is for every [gateway.Server] of the hub.
	Logins gateway.Logins
	// Links are the connected nodes.
	Links machine.Links

	db       *store.DB
	server   func() *gateway.Server
	started  time.Time
	serving  sync.WaitGroup
	backlogs inflight.Backlogs[outgoing]

	// mu also orders events: all clients get them in the same order.
	mu     sync.Mutex
	conns  map[*conn]bool // A value is true once its client has authenticated.
	runs   map[turn.RunID]*run
	closed bool
}

// NewHub returns a hub. server returns the server of the config in force, and does
// not block. The dispatcher must be given [Hub.Observe].
func NewHub(db *store.DB, server func() *gateway.Server) *Hub {
	h := &Hub{db: db, server: server, started: time.Now(), conns: map[*conn]bool{}, runs: map[turn.RunID]*run{}}
	h.listen()
	return h
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	server := h.server()
	if !gateway.Harmless(r) {
		if !server.Config.Protected(r) {
			gateway.WriteError(w, http.StatusForbidden, gateway.PlainRefusal)
			return
		}
		r.RemoteAddr = server.Config.Client(r)
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") || !slices.Contains([]string{"/", "/ws", "/rpc"}, r.URL.Path) {
		server.ServeHTTP(w, r)
		return
	}
	if !originAllowed(r, append([]string{string(server.Config.PublicOrigin)}, server.Config.ControlUI.AllowedOrigins...)) {
		http.Error(w, "This origin is not allowed. Add it to gateway.controlUi.allowedOrigins if the page is yours.", http.StatusForbidden)
		return
	}
	c := newConn(h, r)
	defer c.queue.Close()
	if !h.add(c) {
		http.Error(w, "The gateway is shutting down or has too many connections. Try again shortly.", http.StatusServiceUnavailable)
		return
	}
	defer h.remove(c)
	// The origin has been checked above.
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err == nil {
		c.serve(ws, gateway.Bearer(r))
	}
}

// originAllowed admits programs, listed pages and the gateway's own. Without TLS a
// host name proves nothing, since a page can point its own name at this machine.
func originAllowed(r *http.Request, listed []string) bool {
	origin := r.Header.Get("Origin")
	if origin == "" || slices.ContainsFunc(listed, func(o string) bool { return strings.EqualFold(strings.TrimSuffix(o, "/"), origin) }) {
		return true
	}
	page, err := url.Parse(origin)
	if err != nil || !strings.EqualFold(page.Host, r.Host) {
		return false
	}
	_, err = netip.ParseAddr(page.Hostname())
	return err == nil || page.Hostname() == "localhost" || r.TLS != nil
}

func (h *Hub) add(c *conn) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed || len(h.conns) >= maxConnections {
		return false
	}
	h.conns[c] = false
	h.serving.Add(1)
	return true
}

func (h *Hub) remove(c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.conns, c)
	h.serving.Done()
}

// Close tells the clients of the shutdown, and cuts off those that are still there
// when ctx ends.
func (h *Hub) Close(ctx context.Context) {
	h.mu.Lock()
	h.closed = true
	eventShutdown.publish(h, shutdownEvent{Reason: "gateway stopping"}, func(*conn) bool { return true })
	for c := range h.conns {
		c.finish(websocket.StatusServiceRestart, "service restart")
		defer context.AfterFunc(ctx, c.cancel)()
	}
	h.mu.Unlock()
	h.serving.Wait()
}
