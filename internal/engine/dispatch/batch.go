package dispatch

import (
	"cmp"
	"time"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// maxDebounces bounds the wait for a sender who never pauses.
const maxDebounces = 10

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
	return 0 // The clock has jumped.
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
		req.Handle, req.QuotedHandle = cmp.Or(more.Handle, req.Handle), cmp.Or(more.QuotedHandle, req.QuotedHandle)
		req.MarkForeign(more.From...)
		req.AddNotice(more.Notice)
		req.Attachments = append(req.Attachments, more.Attachments...)
		req.Images, req.Skipped = append(req.Images, more.Images...), append(req.Skipped, more.Skipped...)
		if _, err := tx.Follow(w.Claim.Run, more); err != nil {
			return w, err
		}
	}
	_, err := tx.Revise(&w.Request)
	return w, err
}
