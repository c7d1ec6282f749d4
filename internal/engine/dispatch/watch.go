package dispatch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// What is kept for a watcher that does not keep up, and for all of them together. Pieces of
// text get half, which leaves room for the events that a person has to act on.
const (
	maxBacklogBytes  = 4 << 20
	maxBacklogsBytes = 64 << 20
	// eventOverhead is what an event takes beside its texts.
	eventOverhead = 128
)

// Follow calls start, which makes the run exist, and waits for the run's result.
// Meanwhile it passes events to observe, which may be nil, on the calling
// goroutine. A slow observer stalls nothing. The run goes on if ctx ends.
func (d *Dispatcher) Follow(ctx context.Context, run turn.RunID, start func() error, observe func(turn.Event)) (turn.Result, error) {
	w := &watcher{wantsEvents: observe != nil, wake: make(chan struct{}, 1)}
	d.watchers.add(run, w)
	defer d.watchers.remove(run, w)
	if err := start(); err != nil {
		return turn.Result{}, err
	}
	var stored turn.Result
	if !w.fresh.Load() { // A repeated request may have ended long ago.
		var err error
		stored, err = d.DB.Result(run)
		if err != nil && !errors.Is(err, store.ErrNotFound) { // A broker may have yet to bring the request.
			return turn.Result{}, err
		}
	} else {
		stored = turn.Result{Run: run, Session: w.session, Status: turn.Queued}
	}
	for {
		events, result := d.watchers.take(w)
		for _, e := range events {
			observe(e)
		}
		if result != nil {
			return *result, nil
		}
		if stored.Status.Final() {
			return stored, nil
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return stored, context.Cause(ctx)
		case <-d.ctx.Done():
			return stored, turn.ErrShutdown
		}
	}
}

// Accepted tells those who wait for a run that it is new, which spares them a look at the database.
func (d *Dispatcher) Accepted(req *turn.Request) { d.watchers.accepted(req.Run(), req.Session) }

type watchers struct {
	mu    sync.Mutex
	byRun map[turn.RunID][]*watcher
	// bytes is the sum of the watchers' own.
	bytes int
}

type watcher struct {
	wantsEvents bool
	wake        chan struct{}
	events      []turn.Event
	// bytes counts events, and the taken bytes that are being passed on.
	bytes, taken int
	// gap says that a piece of the current message was dropped. So are those after it, since
	// the result can complete the start of a text, but not mend a hole in it.
	gap    bool
	result *turn.Result
	// fresh says that the run was accepted while it watched, into session.
	fresh   atomic.Bool
	session turn.SessionKey
}

func (ws *watchers) add(run turn.RunID, w *watcher) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byRun == nil {
		ws.byRun = map[turn.RunID][]*watcher{}
	}
	ws.byRun[run] = append(ws.byRun[run], w)
}

func (ws *watchers) remove(run turn.RunID, w *watcher) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.bytes -= w.bytes
	ws.byRun[run] = slices.DeleteFunc(ws.byRun[run], func(other *watcher) bool { return other == w })
	if len(ws.byRun[run]) == 0 {
		delete(ws.byRun, run)
	}
}

func (ws *watchers) take(w *watcher) (events []turn.Event, result *turn.Result) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.bytes -= w.taken
	w.bytes -= w.taken
	events, w.events, w.taken = w.events, nil, w.bytes
	return events, w.result
}

func (ws *watchers) emit(run turn.RunID, e turn.Event) {
	size, piece := eventOverhead+len(e.Text)+len(e.Args)+e.Detail.Size(), e.Kind == turn.EventText || e.Kind == turn.EventThought
	ws.tell(run, func(w *watcher) {
		full := w.bytes >= maxBacklogBytes || ws.bytes >= maxBacklogsBytes
		switch {
		case piece:
			w.gap = w.gap || w.bytes >= maxBacklogBytes/2 || ws.bytes >= maxBacklogsBytes/2
			full = w.gap
		case e.Kind == turn.EventRestart || e.Kind == turn.EventToolStart || e.Kind == turn.EventToolEnd:
			w.gap = full
		}
		if w.wantsEvents && !full {
			w.events = append(w.events, e)
			w.bytes += size
			ws.bytes += size
		}
	})
}

func (ws *watchers) accepted(run turn.RunID, key turn.SessionKey) {
	ws.tell(run, func(w *watcher) {
		w.session = key
		w.fresh.Store(true)
	})
}

func (ws *watchers) end(result turn.Result) {
	ws.tell(result.Run, func(w *watcher) { w.result = &result })
}

func (ws *watchers) tell(run turn.RunID, update func(*watcher)) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byRun[run] {
		update(w)
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}
