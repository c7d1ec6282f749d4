// Package dispatch takes accepted requests to their results: one turn at a time in
// each session, sessions in parallel, and all of it again after a crash.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Settings say how turns run. A turn keeps those that it began with.
type Settings struct {
	Handler turn.Handler
	// MaxConcurrent is how many turns run at once.
	MaxConcurrent int
	// Observe, if set, is called as any turn starts or resumes, and returns a receiver
	// of its events. Neither may block.
	Observe func(*turn.Request) func(turn.Event)
}

// A Dispatcher runs the turns in the inbox.
type Dispatcher struct {
	DB         *store.DB
	Log        *slog.Logger
	settings   atomic.Pointer[Settings]
	lanes      *lanes.Lanes[turn.SessionKey]
	watchers   watchers
	background backgroundSlots
	otherNodes otherNodes
	// ctx is the parent of every turn's context.
	ctx      context.Context
	shutdown context.CancelCauseFunc
	// exclusive is held shared by ordinary turns and alone by a suspect one.
	exclusive sync.RWMutex
	// closing says that no more messages are coming, so none is worth waiting for.
	closing atomic.Bool

	mu      sync.Mutex
	cancels map[turn.RunID]context.CancelCauseFunc
}

// New returns a dispatcher that runs whatever is accepted from now on, once it has
// its settings.
func New(db *store.DB, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{DB: db, Log: log, cancels: map[turn.RunID]context.CancelCauseFunc{}}
	d.ctx, d.shutdown = context.WithCancelCause(context.Background())
	d.lanes = lanes.New(0, d.step)
	d.background.wake, d.background.running = d.lanes.Wake, map[turn.SessionKey]bool{}
	db.Subscribe(store.WorkReady.On(d.lanes.Wake), store.StopAsked.On(d.stop), store.RunEnded.On(d.watchers.end))
	return d
}

// Configure sets or changes the settings.
func (d *Dispatcher) Configure(s Settings) {
	d.settings.Store(&s)
	d.background.setLimit(s.MaxConcurrent)
	d.lanes.SetLimit(s.MaxConcurrent)
}

// Recover takes up what an earlier process left unfinished.
func (d *Dispatcher) Recover() error {
	sessions, err := d.DB.BusySessions()
	for _, key := range sessions {
		d.lanes.Wake(key)
	}
	return err
}

// Close lets accepted work finish until ctx ends. Turns that are then still running
// are interrupted, and resume at the next start.
func (d *Dispatcher) Close(ctx context.Context) {
	d.closing.Store(true)
	if d.DB.Shared() { // The other nodes take what has not begun.
		d.otherNodes.rescans.Close(func() {})
		d.lanes.SetLimit(0)
	}
	d.lanes.WakeAll()
	d.lanes.Drain(ctx)
	d.lanes.Close(func() {
		d.shutdown(turn.ErrShutdown)
		d.DB.StopWaiting()
	})
}

// track returns the context of a run, which a stop cancels.
func (d *Dispatcher) track(run turn.RunID) context.Context {
	ctx, cancel := context.WithCancelCause(d.ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cancels[run] = cancel
	return ctx
}

func (d *Dispatcher) stop(run turn.RunID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if cancel := d.cancels[run]; cancel != nil {
		cancel(turn.ErrStopped)
		delete(d.cancels, run)
	}
}
