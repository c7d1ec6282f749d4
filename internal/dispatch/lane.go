package dispatch

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/chela-agent/chela/internal/backoff"
	"github.com/chela-agent/chela/internal/lanes"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// suspectStalls is how many restarts a turn may see without progress before it
	// is suspected of causing them.
	suspectStalls = 5
	// storePause is the wait before a failed database is tried again.
	storePause = 5 * time.Second

	errSetAside = turn.Notice("I had to set your last message aside: the gateway went down every time it worked on it. Try putting it differently.")
)

// step runs the next turn of a session, if it has one.
func (d *Dispatcher) step(key turn.SessionKey) time.Duration {
	// A look first spares the writer, and any error shows again in the claim.
	if open, err := d.DB.OpenWork(key); err == nil && len(open) == 0 {
		return lanes.Idle
	} else if wait := debounce(open); wait > 0 && !d.closing.Load() {
		return wait
	}
	ctx, work, err := d.claim(key)
	if err == nil && work == nil {
		return lanes.Idle
	}
	if work != nil {
		defer d.stop(work.Claim.Run)
	}
	if err == nil {
		err = d.attempt(ctx, work)
	}
	if err != nil && !errors.Is(err, store.ErrFenced) {
		d.Log.Error("cannot record a turn; it will be tried again", "session", key, "error", err)
		return storePause
	}
	return lanes.Now
}

// claim takes the session's oldest request. work is nil if nothing can run.
func (d *Dispatcher) claim(key turn.SessionKey) (ctx context.Context, work *store.Work, err error) {
	err = d.DB.Update(func(tx *store.Tx) error {
		open, err := tx.OpenWork(key)
		if err != nil || len(open) == 0 || open[0].Status == turn.Waiting {
			return err
		}
		w, err := collect(tx, open)
		if err != nil {
			return err
		}
		// Tracking starts inside the transaction, so that no stop falls in between.
		ctx, work = d.track(w.Claim.Run), &w
		if w.Stop {
			d.stop(w.Claim.Run)
		}
		if w.Status == turn.Running && w.Stalls < suspectStalls {
			w.Stalls++
		}
		return tx.Claim(&w)
	})
	return ctx, work, err
}

// attempt runs a claimed turn and records its end. A turn that may be what keeps
// killing the process runs alone, so that one more death convicts it and no other.
func (d *Dispatcher) attempt(ctx context.Context, w *store.Work) error {
	switch {
	case w.Stalls > suspectStalls:
		return d.finish(w, turn.Outcome{}, errSetAside)
	case w.Stalls == suspectStalls:
		d.company.Lock()
		defer d.company.Unlock()
		w.Stalls++
		if err := d.DB.Update(func(tx *store.Tx) error { return tx.Claim(w) }); err != nil {
			return err
		}
	default:
		d.company.RLock()
		defer d.company.RUnlock()
	}
	out, err := d.handle(ctx, w)
	if errors.Is(err, turn.ErrWaiting) {
		return nil
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, turn.ErrShutdown) {
		return d.DB.Advance(w.Claim, func(*store.Tx) error { return nil }) // not a stall
	}
	return d.finish(w, out, err)
}

func (d *Dispatcher) handle(ctx context.Context, w *store.Work) (out turn.Outcome, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	if w.Request.Chore == turn.Note {
		return turn.Outcome{History: w.Request.Seed}, nil
	}
	observe := func(turn.Event) {}
	if start := d.settings.Load().Observe; start != nil {
		observe = start(&w.Request)
	}
	t := &turn.Turn{Request: w.Request, Claim: w.Claim, Emit: func(e turn.Event) {
		observe(e)
		d.watchers.emit(w.Claim.Run, e)
		if root := w.Request.Delegation.Root; root != "" && (e.Kind == turn.EventApproval || e.Kind == turn.EventNotice) {
			d.watchers.emit(root, e)
		}
	}}
	t.Untrusted.Store(w.Untrusted || t.Foreign)
	if t.Notice != "" {
		t.Emit(turn.Event{Kind: turn.EventNotice, Text: t.Notice})
	}
	return d.settings.Load().Handler(turn.With(ctx, t), t)
}

// finish commits a turn's end. It holds on to an answer while the database fails,
// since letting go would mean asking the model again.
func (d *Dispatcher) finish(w *store.Work, out turn.Outcome, cause error) error {
	status := turn.Done
	switch {
	case errors.Is(cause, turn.ErrStopped):
		status = turn.Stopped
	case cause != nil:
		status, out.Text = turn.Failed, turn.Explain(cause)
		d.Log.Warn("a turn failed", "session", w.Request.Session, "run", w.Claim.Run, "error", cause)
	}
	for {
		err := d.DB.Advance(w.Claim, func(tx *store.Tx) error { return tx.Finish(&w.Request, status, out) })
		if err == nil || errors.Is(err, store.ErrFenced) {
			return err
		}
		d.Log.Error("cannot save a reply; trying again", "run", w.Claim.Run, "error", err)
		if backoff.Sleep(d.ctx, storePause) != nil {
			return err
		}
	}
}
