package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/engine/outage"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A full queue keeps this much of each message that it lets go, and this many.
const skippedBytes, maxSkipped = 150, 50

// settings returns how a request waits: as it asks, or else as its session, its channel or the config does.
func (in *Inbox) settings(db store.Reader, req *turn.Request) (turn.QueueSettings, error) {
	c := in.Config.Queue
	byChannel := c.ByChannel[req.Address.Channel]
	if byChannel == "" && (req.Address.Channel == turn.APIChannel || req.Address.Channel == turn.ProgramChannel) {
		byChannel = turn.Followup // A program expects an answer to each call.
	}
	s, err := db.QueueSettings(req.Session)
	s.Mode = cmp.Or(req.Queued, s.Mode, byChannel, c.Mode)
	s.DebounceMs, s.Cap, s.Drop = cmp.Or(s.DebounceMs, &c.DebounceMs), cmp.Or(s.Cap, c.Cap), cmp.Or(s.Drop, c.Drop)
	return s, err
}

// enqueue puts a new request in the inbox, as its session's state and settings say.
func (in *Inbox) enqueue(tx *store.Tx, req turn.Request) error {
	if req.Origin != turn.FromUser || req.OwnTurn {
		return tx.Enqueue(&req)
	}
	open, err := tx.OpenWork(req.Session)
	if err != nil {
		return err
	}
	delayed := outage.Delayed(open)
	if err := in.enqueueBehind(tx, req, open); err != nil || !delayed {
		return err
	}
	return outage.TellNewcomers(tx, req.Session)
}

// enqueueBehind adds a person's message to the requests that are open in its session.
func (in *Inbox) enqueueBehind(tx *store.Tx, req turn.Request, open []store.Work) error {
	switch {
	case len(open) == 0:
		if err := in.resetIfStale(tx, &req); err != nil {
			return err
		}
		return enqueuePart(tx, &req)
	case slices.ContainsFunc(open, func(w store.Work) bool { return awaits(w, &req) }):
		req.Queued = turn.Collect
		return enqueuePart(tx, &req)
	}
	s, err := in.settings(tx.Reader, &req)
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
