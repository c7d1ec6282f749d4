package socket

import (
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

type (
	challengeEvent struct {
		Nonce string `json:"nonce"`
		Time  int64  `json:"ts"`
	}
	tickEvent struct {
		Time int64 `json:"ts"`
	}
	shutdownEvent struct {
		Reason string `json:"reason"`
	}
	sessionEvent struct {
		Session turn.SessionKey `json:"sessionKey"`
		Reason  string          `json:"reason"`
		Time    int64           `json:"ts"`
	}
	decisionEvent struct {
		Approval string `json:"id,omitzero"`
		Request  string `json:"requestId,omitzero"`
		Device   string `json:"deviceId,omitzero"`
		Decision string `json:"decision"`
		Time     int64  `json:"ts"`
	}
)

// An audience says whether a client gets an event.
type audience func(*conn) bool

func owners(scope rpc.Scope) audience {
	return func(c *conn) bool { return c.caller.Role == turn.Owner && c.caller.Scopes.Cover(scope) }
}

func (h *Hub) readers(key turn.SessionKey) audience {
	return func(c *conn) bool { return c.caller.Scopes.Cover(rpc.Read) && h.server().Sees(c.caller, key) }
}

// publish sends the event to an audience. It is called with h.mu held. A person's role is looked
// up each time, since it can change without a word to their token.
func (name eventName[Payload]) publish(h *Hub, payload Payload, to audience) {
	var data codec.Raw
	for c, in := range h.conns {
		if in && !c.lockedOut.Load() && to(c) && (!c.caller.SignedIn() || c.stillAllowed()) {
			if data == nil {
				data = encode(payload)
			}
			c.sendEvent(string(name), data)
		}
	}
}

// on calls f with h.mu held.
func on[T any](h *Hub, topic store.Topic[T], f func(T)) {
	h.db.Subscribe(topic.On(func(value T) {
		h.mu.Lock()
		defer h.mu.Unlock()
		f(value)
	}))
}

func (h *Hub) listen() {
	on(h, store.RunEnding, h.ended)
	on(h, outbox.Told, h.told)
	on(h, store.SessionChanged, h.sessionChanged)
	on(h, store.JobEvents, func(e store.JobEvent) { eventCron.publish(h, e, owners(rpc.Read)) })
	on(h, store.ApprovalChanged, func(a store.Approval) {
		if a.Personal() {
			return
		}
		if a.Verdict == store.Pending {
			eventApprovalRequested.publish(h, approval.AsExec(a), owners(rpc.Approvals))
		} else {
			eventApprovalResolved.publish(h, decisionEvent{Approval: a.ID, Decision: approval.Decision(a.Verdict), Time: time.Now().UnixMilli()}, owners(rpc.Approvals))
		}
	})
	on(h, store.DeviceAsked, func(q store.DeviceRequest) {
		eventPairRequested.publish(h, device.Waiting(q), owners(rpc.Pairing))
	})
	on(h, store.DeviceDecided, func(d store.DeviceDecision) {
		decision := map[bool]string{true: "approved", false: "rejected"}[d.Approved]
		eventPairResolved.publish(h, decisionEvent{Request: d.Code, Device: d.ID, Decision: decision, Time: time.Now().UnixMilli()}, owners(rpc.Pairing))
	})
	on(h, machine.Asked, func(p machine.Pending) { eventNodeRequested.publish(h, p, owners(rpc.Pairing)) })
	on(h, machine.Decided, func(d machine.Decision) { eventNodeResolved.publish(h, d, owners(rpc.Pairing)) })
	on(h, store.DeviceLockedOut, func(id string) {
		for c := range h.conns {
			if c.device == id {
				c.lockOut()
			}
		}
	})
	on(h, store.TokenRevoked, func(id string) {
		for c, in := range h.conns {
			if in && c.caller.Token == id {
				c.lockOut()
			}
		}
	})
}

func (h *Hub) sessionChanged(change store.SessionChange) {
	reads := h.readers(change.Key)
	eventSessionChanged.publish(h, sessionEvent{change.Key, change.Reason, time.Now().UnixMilli()}, func(c *conn) bool { return c.watchesSessions.Load() && reads(c) })
}

// welcome lets a client in with its greeting, which may be nil, and tells it what is
// under way: the text of running turns, and the approvals that wait.
func (h *Hub) welcome(c *conn, greeting any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if greeting != nil {
		c.send(greeting)
	}
	for _, r := range h.runs {
		r.flush()
		if r.sent > 0 && !r.silent && h.readers(r.session)(c) {
			eventChat.send(c, r.delta(r.text.String()[:r.sent], true))
		}
	}
	if owners(rpc.Approvals)(c) {
		// A failure here is reported when the client calls exec.approval.list.
		pending, _ := h.db.OwnersApprovals()
		for _, a := range pending {
			eventApprovalRequested.send(c, approval.AsExec(a))
		}
	}
	h.conns[c] = true
}
