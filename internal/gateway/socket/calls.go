package socket

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// Frames beyond this rate wait.
	framesPerSecond = 100
	maxOpenCalls    = 64
)

// read runs the client's calls, side by side, until it leaves.
func (c *conn) read(ws *websocket.Conn) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	calls.Go(func() { c.tick(ctx) })
	ws.SetReadLimit(maxFrameBytes)
	pace, slots := rate.NewLimiter(framesPerSecond, framesPerSecond), make(chan struct{}, maxOpenCalls)
	for pace.Wait(ctx) == nil {
		_, frame, err := ws.Reader(c.ctx)
		if err != nil {
			return
		}
		data, release, err := inflight.Requests.ReadAll(c.ctx, frame, maxFrameBytes)
		if err != nil {
			release()
			return
		}
		k := &call{conn: c, accepted: make(chan struct{}, 1)}
		// A frame that does not decode is a batch, or else run refuses it.
		_ = codec.Unmarshal(data, &k.request)
		switch {
		case !c.stillAllowed():
			release()
			c.send(c.answer(k.ID, nil, &fault{Code: invalidRequest, Message: "unauthorized: the token no longer holds"}))
		case len(slots) == cap(slots):
			release()
			c.send(c.answer(k.ID, nil, &fault{Code: unavailable, Message: "64 calls are open on this connection. Wait for an answer first."}))
		default:
			slots <- struct{}{}
			k.frame = data
			calls.Go(func() {
				k.run(gateway.Holding(ctx, release))
				release()
				<-slots
				k.Accepted(nil)
			})
			if c.hub.server().Methods[k.Method].Ordered {
				<-k.accepted
			}
		}
	}
}

// A call is a frame that is being answered. It implements [rpc.Socket].
type call struct {
	*conn
	request
	frame    codec.Raw
	accepted chan struct{}
}

func (k *call) run(ctx context.Context) {
	// A call may wait for hours, and must not keep its frame in memory meanwhile.
	data, params := k.frame, k.Params
	k.frame, k.Params = nil, nil
	// A panic ends only this connection, as it does for a call over HTTP.
	defer func() {
		if p := recover(); p != nil {
			k.hub.server().Intake.Log.Error("a method panicked", "method", k.Method, "panic", p, "stack", string(debug.Stack()))
			k.finish(websocket.StatusInternalError, "internal error; the gateway's log has the details")
		}
	}()
	caller, methods := k.caller, k.hub.server().Methods
	caller.Socket = k
	caller.Notify = func(e turn.Event) {
		k.sendEvent("event", encode(struct {
			Call codec.Raw `json:"id"`
			turn.Event
		}{k.ID, e}))
	}
	if k.framing == (jsonRPC{}) {
		if reply := methods.Reply(ctx, caller, data); reply != nil {
			k.send(reply)
		}
		return
	}
	if !k.isCall(k.request) {
		k.send(k.answer(k.ID, nil, &fault{Code: invalidRequest, Message: `A call looks like {"type":"req","id":"1","method":"health"}. JSON-RPC is served at /rpc.`}))
		return
	}
	result, err := methods.Call(ctx, caller, k.Method, params)
	var payload codec.Raw
	if err == nil {
		payload, err = codec.Marshal(result)
	}
	if err != nil {
		k.send(k.answer(k.ID, nil, faultOf(err)))
	} else {
		k.send(k.answer(k.ID, payload, nil))
	}
}

func (k *call) Accepted(interim any) {
	if interim != nil && k.framing == (openClaw{}) {
		k.send(k.answer(k.ID, interim, nil))
	}
	select {
	case k.accepted <- struct{}{}:
	default:
	}
}

func (k *call) WatchSessions() { k.watchesSessions.Store(true) }
