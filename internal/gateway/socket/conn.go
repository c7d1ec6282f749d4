package socket

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/rpc"
)

const (
	maxFrameBytes = 25 << 20
	// A client is dropped that has this much waiting, or takes this long over one frame.
	maxBufferedBytes = inflight.ClientBytes
	writeTimeout     = 30 * time.Second
	tickInterval     = 30 * time.Second
)

// A conn is one client. Nothing that writes to it waits for the network.
type conn struct {
	framing
	hub     *Hub
	remote  string
	browser bool
	ctx     context.Context
	// cancel cuts the connection off at once.
	cancel context.CancelFunc

	// These are set before the client is let in, and then stay.
	caller rpc.Caller
	// The client authenticated with a device's token, or else with token.
	device, token string
	toolEvents    bool

	watchesSessions, lockedOut atomic.Bool

	mu      sync.Mutex
	wake    chan struct{}
	queue   *inflight.Backlog[outgoing]
	seq     int
	closing *websocket.CloseError
}

func newConn(h *Hub, r *http.Request) *conn {
	c := &conn{framing: openClaw{}, hub: h, remote: r.RemoteAddr, browser: r.Header.Get("Origin") != "", wake: make(chan struct{}, 1)}
	if r.URL.Path == "/rpc" {
		c.framing = jsonRPC{}
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.queue = h.backlogs.Open(c.cancel)
	return c
}

func (c *conn) serve(ws *websocket.Conn, bearer string) {
	var writer sync.WaitGroup
	writer.Go(func() { c.write(ws) })
	if c.handshake(ws, bearer) {
		c.read(ws)
	}
	c.finish(websocket.StatusNormalClosure, "")
	writer.Wait()
}

func (c *conn) send(frame any) {
	// A frame always encodes.
	data, _ := codec.Marshal(frame)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.push(outgoing{body: data})
}

// sendEvent numbers events for each connection, so that events hidden from a client leave no gap.
func (c *conn) sendEvent(name string, payload codec.Raw) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seq++
	c.push(eventFrame(c.framing, name, payload, c.seq))
}

func (c *conn) push(frame outgoing) {
	if c.closing == nil && c.ctx.Err() == nil {
		c.queue.Push(frame, frame.body)
		c.signal()
	}
}

// finish closes the connection once what waits has been sent.
func (c *conn) finish(code websocket.StatusCode, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing == nil {
		c.closing = &websocket.CloseError{Code: code, Reason: textfile.Head(reason, 123)}
		c.signal()
	}
}

// lockOut ends a client's rights now, and its connection once a call that it is
// making, such as the rotation of its own token, has had time to be answered.
func (c *conn) lockOut() {
	if !c.lockedOut.Swap(true) {
		time.AfterFunc(time.Second, func() { c.finish(websocket.StatusPolicyViolation, "the token no longer holds") })
	}
}

// stillAllowed also notices a change of the gateway's own token.
func (c *conn) stillAllowed() bool {
	if c.device == "" {
		if now, err := c.hub.server().Authenticate(c.token); err != nil || now.Role != c.caller.Role {
			c.lockOut()
		}
	}
	return !c.lockedOut.Load()
}

func (c *conn) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) next() (frame outgoing, ok bool, closing *websocket.CloseError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	frame, ok = c.queue.Next()
	return frame, ok, c.closing
}

func (c *conn) write(ws *websocket.Conn) {
	defer c.queue.Close()
	// The connection may be closed already.
	defer func() { _ = ws.CloseNow() }()
	for {
		switch frame, ok, closing := c.next(); {
		case ok:
			if frame.writeTo(c.ctx, ws) != nil {
				return
			}
			c.queue.Sent()
		case closing != nil:
			// This fails only if the client has left.
			_ = ws.Close(closing.Code, closing.Reason)
			return
		default:
			select {
			case <-c.wake:
			case <-c.ctx.Done():
				return
			}
		}
	}
}

func (c *conn) tick(ctx context.Context) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			if c.stillAllowed() {
				eventTick.send(c, tickEvent{now.UnixMilli()})
			}
		case <-ctx.Done():
			return
		}
	}
}

func encode(payload any) codec.Raw {
	// These types always encode.
	data, _ := codec.Marshal(payload)
	return data
}
