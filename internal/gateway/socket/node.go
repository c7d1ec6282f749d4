package socket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/turn"
)

// pingTimeout is how long a node may stay silent after a ping.
const pingTimeout = 10 * time.Second

// A nodeConn is the connection of a paired machine. It has no caller, so it reaches no method
// of the table, and the hub sends it no event. It implements [machine.Conn].
type nodeConn struct {
	*conn
	ws *websocket.Conn
	// received counts the bytes that have come.
	received atomic.Int64
}

// serveNode serves a client that has asked for the role of a node, until it leaves.
func (c *conn) serveNode(ws *websocket.Conn, id codec.Raw, p connectParams, nonce string, protocol int) {
	h, issued, f := c.admitNode(p, nonce)
	if f != nil {
		c.refuse(id, f)
		return
	}
	greeting := newHello(protocol, wire.Role, issued)
	greeting.Features.Methods = []string{wire.EventMethod, wire.ProgressMethod, wire.ResultMethod}
	greeting.Features.Events = []string{string(eventTick), wire.RequestEvent, wire.CancelEvent}
	n := &nodeConn{conn: c, ws: ws}
	link := c.hub.server().Nodes.Attach(h, n, func() { c.send(c.answer(id, greeting, nil)) })
	defer link.Close()
	n.read(link)
}

func (c *conn) admitNode(p connectParams, nonce string) (h machine.Hello, issued string, _ *fault) {
	if p.Device == nil || c.framing != (openClaw{}) {
		return h, "", &fault{notPaired, "device identity required: a node connects to / with a signed device", details{Code: "DEVICE_IDENTITY_REQUIRED"}}
	}
	if f := p.verify(wire.Role, nonce); f != nil {
		return h, "", f
	}
	server := c.hub.server()
	host, _, _ := net.SplitHostPort(c.remote)
	h = machine.Hello{
		Profile: machine.Profile{ID: p.Device.ID, Name: cmp.Or(p.Client.Name, p.Client.ID), Platform: p.Client.Platform, RemoteIP: cmp.Or(host, c.remote)},
		Offer:   machine.Offer{Commands: p.Commands, Policy: p.Policy},
		Tokens:  []string{p.Auth.Token, p.Auth.DeviceToken},
		// OpenClaw's node sends the gateway's token in place of its own, if it has been given that.
		IsOwners: func() bool {
			caller, err := server.Login(c.remote, cmp.Or(p.Auth.Token, p.Auth.Password))
			return err == nil && caller.Role == turn.Owner
		},
	}
	issued, err := server.Nodes.Admit(h)
	switch u, unpaired := errors.AsType[*machine.Unpaired](err); {
	case unpaired && u.Rejected:
		return h, "", &fault{notPaired, "pairing required: " + u.Error(), details{Code: "PAIRING_REQUIRED", Reason: "rejected", RequestID: u.Code}}
	case unpaired:
		return h, "", &fault{notPaired, "pairing required: " + u.Error(), details{Code: "PAIRING_REQUIRED", Reason: "not-paired", RequestID: u.Code, NextStep: "wait_then_retry"}}
	case errors.Is(err, machine.ErrToken):
		return h, "", &fault{invalidRequest, "unauthorized: " + err.Error(), details{Code: "AUTH_TOKEN_MISMATCH", AuthReason: "token_mismatch"}}
	case err != nil:
		return h, "", faultOf(err)
	}
	return h, issued, nil
}

func (n *nodeConn) Send(event string, payload any) { n.sendEvent(event, encode(payload)) }

func (n *nodeConn) End(reason string) { n.finish(websocket.StatusPolicyViolation, reason) }

func (n *nodeConn) Alive(ctx context.Context) bool {
	before, answered := n.received.Load(), make(chan bool, 1)
	// A write that its context cuts short closes the connection, which the end of one call must not.
	go func() {
		ctx, cancel := context.WithTimeout(n.ctx, pingTimeout)
		defer cancel()
		// The answer may be stuck behind a large file that is on its way.
		alive := n.ws.Ping(ctx) == nil || n.received.Load() != before
		if !alive {
			n.cancel()
		}
		answered <- alive
	}()
	select {
	case alive := <-answered:
		return alive
	case <-ctx.Done():
		return false
	}
}

// A countedReader reads in small steps, so that its count moves on a slow line too.
type countedReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p[:min(len(p), 16<<10)])
	r.count.Add(int64(n))
	return n, err
}

func (n *nodeConn) read(link *machine.Link) {
	var watch sync.WaitGroup
	defer watch.Wait()
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	watch.Go(func() { n.watch(ctx) })
	n.ws.SetReadLimit(wire.MaxFrameBytes)
	for pace := rate.NewLimiter(framesPerSecond, framesPerSecond); pace.Wait(ctx) == nil; {
		_, frame, err := n.ws.Reader(n.ctx)
		if err != nil {
			return
		}
		data, release, err := inflight.Requests.ReadAll(n.ctx, countedReader{frame, &n.received}, wire.MaxFrameBytes)
		if err != nil {
			release()
			return
		}
		var r request
		// A frame that does not decode names no method, and is refused for that.
		_ = codec.Unmarshal(data, &r)
		payload, f := n.handle(link, r)
		release()
		n.send(n.answer(r.ID, payload, f))
	}
}

func (n *nodeConn) watch(ctx context.Context) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for seen := int64(0); ; seen = n.received.Load() {
		select {
		case now := <-ticker.C:
			eventTick.send(n.conn, tickEvent{now.UnixMilli()})
			if n.received.Load() == seen {
				n.Alive(ctx)
			}
		case <-ctx.Done():
			return
		}
	}
}

// A receipt answers a node's call.
type receipt struct {
	OK      bool   `json:"ok"`
	Event   string `json:"event,omitzero"`
	Handled bool   `json:"handled"`
	Reason  string `json:"reason,omitzero"`
}

func (n *nodeConn) handle(link *machine.Link, r request) (any, *fault) {
	switch r.Method {
	case wire.ResultMethod:
		var result wire.Result
		if codec.Unmarshal(r.Params, &result) != nil {
			return nil, &fault{Code: invalidRequest, Message: "invalid node.invoke.result params: give id, ok, and payloadJSON or error"}
		}
		return receipt{OK: true, Handled: link.Answer(result)}, nil
	case wire.ProgressMethod:
		return receipt{OK: true, Reason: "only a call's result is used"}, nil
	case wire.EventMethod:
		var e struct {
			Name string `json:"event"`
		}
		if codec.Unmarshal(r.Params, &e) != nil || e.Name == "" {
			return nil, &fault{Code: invalidRequest, Message: "invalid node.event params: give event"}
		}
		e.Name = textfile.Excerpt(e.Name, 64)
		n.hub.server().Intake.Log.Debug("a node sent an event", "event", e.Name, "from", n.remote)
		return receipt{OK: true, Event: e.Name, Reason: "a node's events start nothing on this gateway"}, nil
	}
	// OpenClaw's node knows an optional method's absence by these very words.
	return nil, &fault{Code: invalidRequest, Message: "unknown method: " + textfile.Excerpt(r.Method, 64)}
}
