package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// A full queue keeps this much of each message that it lets go, and this many.
	skippedBytes, maxSkipped = 150, 50
	// maxDebounces bounds the wait for a sender who never pauses.
	maxDebounces = 10
)

// Queue says how messages wait where a session has not chosen.
type Queue struct {
	// Defaults has every field set.
	Defaults  turn.QueueSettings
	ByChannel map[string]turn.QueueMode
}

func (q Queue) settings(db store.Reader, req *turn.Request) (turn.QueueSettings, error) {
	s, err := db.QueueSettings(req.Session)
	s.Mode = cmp.Or(req.Queued, s.Mode, q.ByChannel[req.Address.Channel], q.Defaults.Mode)
	s.DebounceMs, s.Cap, s.Drop = cmp.Or(s.DebounceMs, q.Defaults.DebounceMs), cmp.Or(s.Cap, q.Defaults.Cap), cmp.Or(s.Drop, q.Defaults.Drop)
	return s, err
}

// enqueue puts a new request in the inbox, as its session's state and settings say.
func (d *Dispatcher) enqueue(tx *store.Tx, req turn.Request) error {
	if req.Origin != turn.FromUser || req.OwnTurn {
		return tx.Enqueue(&req)
	}
	open, err := tx.OpenWork(req.Session)
	switch {
	case err != nil:
		return err
	case len(open) == 0:
		if err := d.resetIfStale(tx, &req); err != nil {
			return err
		}
		return enqueuePart(tx, &req)
	case slices.ContainsFunc(open, func(w store.Work) bool { return awaits(w, &req) }):
		req.Queued = turn.Collect
		return enqueuePart(tx, &req)
	}
	s, err := d.settings.Load().Queue.settings(tx.Reader, &req)
	if err != nil {
		return err
	}
	othersWork := slices.ContainsFunc(open, func(w store.Work) bool { return w.Request.User() != req.User() })
	if s.Mode == turn.Interrupt && (req.Role == turn.Owner || !othersWork) {
		if _, err := tx.Stop(req.Session, req.User()); err != nil {
			return err
		}
		return enqueuePart(tx, &req)
	}
	req.Queued = s.Mode
	if s.Mode == turn.Collect {
		req.NotBefore = time.Now().Add(time.Duration(*s.DebounceMs) * time.Millisecond)
	}
	// The cap is for each sender, so that nobody can push another's message out.
	own := slices.DeleteFunc(open, func(w store.Work) bool { return w.Status != turn.Queued || w.Request.User() != req.User() })
	if len(own) < s.Cap {
		return enqueuePart(tx, &req)
	}
	return overflow(tx, s, &own[0].Request, &req)
}

// enqueuePart makes a request that is only a part of a message wait for the rest.
func enqueuePart(tx *store.Tx, req *turn.Request) error {
	if req.Partial {
		req.Queued, req.NotBefore = turn.Collect, time.Now().Add(turn.PartWait)
	}
	return tx.Enqueue(req)
}

// awaits reports whether req is the rest of a message that waits for it.
func awaits(w store.Work, req *turn.Request) bool {
	return w.Status == turn.Queued && w.Request.Partial && time.Now().Before(w.Request.NotBefore) && req.CanJoin(&w.Request)
}

// overflow lets one message go, and leaves its sender or the model a trace of it.
func overflow(tx *store.Tx, s turn.QueueSettings, oldest, newest *turn.Request) error {
	reason := func(req *turn.Request) string {
		return fmt.Sprintf("%d of your messages were waiting, so I dropped this one: “%s”. Send it again when I have caught up.", s.Cap, textfile.Excerpt(req.Text, skippedBytes))
	}
	if s.Drop == "new" {
		return tx.Answer(newest, turn.Failed, reason(newest))
	}
	text := reason(oldest)
	if s.Drop == "summarize" && len(oldest.Skipped) < maxSkipped && newest.CanJoin(oldest) && oldest.Delivers() {
		newest.Skipped, text = slices.Concat(oldest.Skipped, []string{textfile.Excerpt(oldest.Text, skippedBytes)}), ""
		newest.Foreign = newest.Foreign || oldest.Foreign
	}
	return errors.Join(tx.Finish(oldest, turn.Failed, turn.Outcome{Text: text}), tx.Enqueue(newest))
}

// batch returns the leading requests that make one turn.
func batch(open []store.Work) []store.Work {
	n, size := 0, 0
	for _, w := range open {
		size += len(w.Request.Text)
		if w.Status != turn.Queued || w.Request.Queued != turn.Collect || size > turn.MaxTextBytes ||
			w.Claim.Conversation != open[0].Claim.Conversation || !w.Request.CanJoin(&open[0].Request) {
			break
		}
		n++
	}
	return open[:min(max(n, 1), len(open))]
}

// debounce returns how long the next turn should wait for more messages. One that
// found its session idle has no reason to.
func debounce(open []store.Work) time.Duration {
	next := batch(open)
	if len(next) == 0 || next[0].Status != turn.Queued || len(next) > maxDebounces {
		return 0
	}
	if wait := time.Until(next[len(next)-1].Request.NotBefore); wait <= time.Minute {
		return wait
	}
	return 0 // the clock has jumped
}

// collect returns the next turn's work, with the requests that share it folded in.
func collect(tx *store.Tx, open []store.Work) (store.Work, error) {
	next := batch(open)
	w := next[0]
	if len(next) == 1 {
		return w, nil
	}
	for _, follower := range next[1:] {
		req, more := &w.Request, &follower.Request
		req.Text, req.Foreign = req.Text+"\n\n"+more.Text, req.Foreign || more.Foreign
		req.Attachments = append(req.Attachments, more.Attachments...)
		req.Images, req.Skipped = append(req.Images, more.Images...), append(req.Skipped, more.Skipped...)
		if _, err := tx.Follow(w.Claim.Run, more); err != nil {
			return w, err
		}
	}
	_, err := tx.Revise(&w.Request)
	return w, err
}

// resetIfStale starts a new conversation if the config asks for timed resets.
func (d *Dispatcher) resetIfStale(tx *store.Tx, req *turn.Request) error {
	stale := d.settings.Load().Stale
	if stale == nil {
		return nil
	}
	session, err := tx.Session(req.Session)
	if errors.Is(err, store.ErrNotFound) || err == nil && !stale(session.Updated) {
		return nil
	}
	req.Notice = "Some time has passed, so this starts a new conversation. The old one is kept and can be searched."
	err = errors.Join(err, tx.ResetAsOf(req.Session, session.Updated))
	if err != nil || !req.Delivers() {
		return err
	}
	return tx.QueueDelivery(req.Run(), req.Address, chat.Reply{Text: req.Notice})
}
