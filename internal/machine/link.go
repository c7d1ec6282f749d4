package machine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// lateAnswer is how long past a call's own limit the node has to say how it ended.
	lateAnswer = 10 * time.Second
	// maxParamsBytes bounds what one call sends, and maxCalls how many a node has at once.
	maxParamsBytes, maxCalls = 1 << 20, 16
)

// A Conn is the connection to a node.
type Conn interface {
	// Send queues an event, and does not wait for the network.
	Send(event string, payload any)
	// Alive reports whether the node answers just now. If it does not, the connection ends.
	Alive(ctx context.Context) bool
	// End closes the connection, once what is queued has been sent.
	End(reason string)
}

// Links are the nodes that are connected. They outlast a change of config.
type Links struct {
	records atomic.Pointer[records]

	mu   sync.Mutex
	byID map[string]*Link
}

// A Link is one connection of a node's, with the calls that wait on it.
type Link struct {
	links *Links
	id    string
	offer Offer
	conn  Conn
	gone  chan struct{}

	mu    sync.Mutex
	calls map[string]chan wire.Result
}

func (l *Links) get(id string) *Link {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[id]
}

func (l *Links) drop(id string) {
	if link := l.get(id); link != nil {
		link.conn.End("the owner has removed this node")
	}
}

// Attach makes a connection the way to a node that has been admitted, in place of any earlier one.
// greet is called before any request can be sent. The caller must close the link.
func (r *Registry) Attach(h Hello, conn Conn, greet func()) *Link {
	l := r.Links
	link := &Link{links: l, id: h.ID, offer: h.Offer, conn: conn, gone: make(chan struct{}), calls: map[string]chan wire.Result{}}
	l.mu.Lock()
	greet()
	if l.byID == nil {
		l.byID = map[string]*Link{}
	}
	earlier := l.byID[h.ID]
	l.byID[h.ID] = link
	l.mu.Unlock()
	if earlier != nil {
		earlier.conn.End("the node has connected again")
	}
	// It may have been removed since it was admitted.
	if _, err := r.Find(h.ID); err != nil {
		l.drop(h.ID)
	}
	return link
}

// Close says that the connection has ended.
func (l *Link) Close() {
	l.links.mu.Lock()
	defer l.links.mu.Unlock()
	if l.links.byID[l.id] == l {
		delete(l.links.byID, l.id)
	}
	close(l.gone)
}

// Answer hands a result to the call that waits for it on this link, and reports whether one does.
func (l *Link) Answer(result wire.Result) bool {
	answer := l.take(result.ID)
	if answer != nil {
		answer <- result
	}
	return answer != nil
}

func (l *Link) take(id string) chan wire.Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	answer := l.calls[id]
	delete(l.calls, id)
	return answer
}

func (l *Link) expect(id string) (answer chan wire.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.calls) < maxCalls {
		answer = make(chan wire.Result, 1)
		l.calls[id] = answer
	}
	return answer
}

// A Call is a command for a node. Only a tool that has passed the gate makes one.
type Call struct {
	Command string
	Params  any
	Timeout time.Duration
	// Key lets the node tell a repeat.
	Key string
	// Sending, if set, is called when the request is about to leave, and can stop it.
	Sending func() error
}

// Invoke sends a call once, and returns its payload. An error in the node's own words is a
// [wire.Error]. Any other says whether the call may have had its effect.
func (r *Registry) Invoke(ctx context.Context, n Node, c Call) (codec.Raw, error) {
	params, err := codec.Marshal(c.Params)
	if err := cmp.Or(err, r.Check(n, c.Command)); err != nil {
		return nil, err
	}
	if len(params) > maxParamsBytes {
		return nil, turn.Notice("a node is sent at most 1 MiB in one call")
	}
	l, id := n.link, rand.Text()
	// A machine that has gone to sleep leaves its connection open.
	if alive := l.conn.Alive(ctx); !alive || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), absent(n))
	}
	answer := l.expect(id)
	if answer == nil {
		return nil, turn.Notice(fmt.Sprintf("the node %s has %d calls under way, so nothing was done; wait for one to end", n.Name, maxCalls))
	}
	defer l.take(id)
	if c.Sending != nil {
		if err := c.Sending(); err != nil {
			return nil, err
		}
	}
	limit := c.Timeout + lateAnswer
	l.conn.Send(wire.RequestEvent, wire.Request{ID: id, Node: n.ID, Command: c.Command, ParamsJSON: string(params), TimeoutMs: limit.Milliseconds(), Key: c.Key})
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("there was no answer within %s", c.Timeout))
	defer cancel()
	select {
	case result := <-answer:
		return payloadOf(result)
	case <-l.gone:
		if len(answer) > 0 {
			return payloadOf(<-answer)
		}
		return nil, turn.Notice(fmt.Sprintf("the connection to the node %s broke, so the outcome is unknown. The call was not repeated; check what it has done before you make it again", n.Name))
	case <-ctx.Done():
		l.conn.Send(wire.CancelEvent, wire.Cancel{ID: id, Node: n.ID})
		return nil, fmt.Errorf("%w. The node %s was told to end the call; how far that had come is unknown", context.Cause(ctx), n.Name)
	}
}

func payloadOf(result wire.Result) (codec.Raw, error) {
	switch {
	case !result.OK:
		e := cmp.Or(result.Error, &wire.Error{})
		return nil, &wire.Error{Code: e.Code, Message: cmp.Or(e.Message, e.Code, "the node gave no reason")}
	case result.PayloadJSON != "":
		return codec.Raw(result.PayloadJSON), nil
	case len(result.Payload) > 0:
		return result.Payload, nil
	}
	return codec.Raw("null"), nil
}
