package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/lanes"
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
	if d.DB.Shared() { // Every node is woken, so each reads first instead of waiting for the writers' lock. Any error shows again in the claim.
		if open, err := d.DB.NextWork(key); err == nil && d.delay(open) != lanes.Now {
			d.background.leave(key)
			return d.delay(open)
		}
	}
	defer d.background.leave(key)
	ctx, work, next, err := d.claim(key)
	if err == nil && work == nil {
		return next
	}
	if work != nil {
		defer d.stop(work.Claim.Run)
	}
	if err == nil {
		err = d.attempt(ctx, work)
	}
	switch {
	case err == nil:
		return next
	case errors.Is(err, store.ErrFenced), errors.Is(err, turn.ErrWaiting):
		return lanes.Now // The next look finds out what the session waits for.
	}
	d.Log.Error("cannot record a turn; it will be tried again", "session", key, "error", err)
	return storePause
}

// delay returns when a session's oldest request is there for this node to take: [lanes.Now],
// after a pause, or [lanes.Idle] if something else will wake the lane.
func (d *Dispatcher) delay(open []store.Work) time.Duration {
	switch {
	case len(open) == 0 || d.DB.HeldElsewhere(&open[0]):
		return lanes.Idle
	case open[0].Status != turn.Waiting:
		return lanes.Now
	case open[0].RetryAt.IsZero():
		return lanes.Idle
	case open[0].OutageSince.After(time.Now()): // The clock has been set back.
		return lanes.Now
	}
	// Timers stand still while a machine sleeps, so no pause is long.
	return min(max(time.Until(open[0].RetryAt), lanes.Now), time.Minute)
}

// claim takes the session's oldest request. work is nil if nothing can run. next is when
// to look again for those that wait now; a later one wakes the lane itself.
func (d *Dispatcher) claim(key turn.SessionKey) (ctx context.Context, work *store.Work, next time.Duration, err error) {
	err = d.DB.UpdateUnsynced(func(tx *store.Tx) error {
		if work != nil { // This is the claim of a transaction that was undone.
			d.stop(work.Claim.Run)
			work = nil
		}
		open, err := tx.NextWork(key)
		next = d.delay(open)
		if err != nil || next != lanes.Now {
			return err
		}
		next = lanes.Idle
		if inBackground(open) && !d.background.enter(key) {
			return nil
		}
		if wait := debounce(open); wait > 0 && !d.closing.Load() {
			next = wait
			return nil
		}
		if len(open) > 1 {
			next = lanes.Now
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
	return ctx, work, next, err
}

// attempt runs a claimed turn and records its end, or returns [turn.ErrWaiting]. A turn that may be what keeps
// killing the process runs alone, so that if the process dies again, no other turn can have been the cause.
func (d *Dispatcher) attempt(ctx context.Context, w *store.Work) error {
	switch {
	case w.Stalls > suspectStalls:
		return d.finish(w, turn.Outcome{}, errSetAside)
	case w.Stalls == suspectStalls:
		d.exclusive.Lock()
		defer d.exclusive.Unlock()
		w.Stalls++
		if err := d.DB.Advance(w.Claim, func(tx *store.Tx) error { return tx.NoteStalls(w) }); err != nil {
			return err
		}
	default:
		d.exclusive.RLock()
		defer d.exclusive.RUnlock()
	}
	out, err := d.handle(ctx, w)
	letGo := func() error { // Advancing also says that this was no stall.
		return d.DB.Advance(w.Claim, func(tx *store.Tx) error { return tx.LetGo(w) })
	}
	if errors.Is(err, turn.ErrWaiting) {
		if d.DB.Shared() {
			return cmp.Or(letGo(), err)
		}
		return err
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, turn.ErrShutdown) {
		return letGo()
	}
	if errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrFenced) {
		return err
	}
	return d.finish(w, out, err)
}

func (d *Dispatcher) handle(ctx context.Context, w *store.Work) (out turn.Outcome, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	if note, ok := w.Request.Work.(turn.Note); ok {
		return turn.Outcome{History: note.Messages}, nil
	}
	outside, err := d.DB.Outside(w.Claim.Conversation)
	if err != nil {
		return out, err
	}
	t := &turn.Turn{Request: w.Request, Claim: w.Claim, Claimed: w.Claimed, OutageSince: w.OutageSince}
	t.Watch(d.emitter(&w.Request))
	t.Outside.Add(outside.With(t.OutsideSources()...)...)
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
		status, out.Text = turn.Failed, explainFailure(&w.Request, cause)
		d.Log.Error("a turn failed", "session", w.Request.Session, "run", w.Claim.Run, "error", cause)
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
