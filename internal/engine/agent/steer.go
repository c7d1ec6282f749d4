package agent

import (
	"context"
	"slices"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// steer lets in the messages that were sent to correct this turn, and reports whether
// there were any. The calls that are still open do not run: they were made without
// knowing of the correction.
func (r *run) steer(ctx context.Context, open []llm.Call) (steered bool, err error) {
	waiting, err := r.DB.OpenWork(r.turn.Session)
	waiting = slices.DeleteFunc(waiting, func(w store.Work) bool {
		steers := w.Request.Queued == turn.Steer || w.Request.Queued == turn.SteerBacklog
		return !steers || w.Status != turn.Queued || w.Claim.Conversation != r.turn.Claim.Conversation || !w.Request.CanJoin(&r.turn.Request)
	})
	var corrections []*turn.Request
	for _, w := range waiting {
		// One that is refused stays queued, and is told why in a turn of its own.
		if r.Screen(ctx, r.turn, &w.Request) == nil {
			corrections = append(corrections, &w.Request)
		}
	}
	if err != nil || len(corrections) == 0 {
		return false, err
	}
	err = r.commit(r.DB.Advance, func(tx *store.Tx) (messages []llm.Message, err error) {
		for _, req := range corrections {
			if taken, err := r.take(tx, req); err != nil {
				return nil, err
			} else if taken {
				messages = append(messages, r.userMessage(req))
				if req.Notice != "" {
					tx.AfterCommit(func() { r.turn.Emit(turn.Event{Kind: turn.EventNotice, Text: req.Notice}) })
				}
			}
		}
		steered = len(messages) > 0
		if steered {
			for _, call := range slices.Backward(open) {
				messages = slices.Insert(messages, 0, call.Result("Not run: the user has sent a new message. Read it first.", true))
			}
		}
		return messages, nil
	})
	return steered, err
}

// take hands a request that is still queued to this turn, and reports whether it was. One
// that is to have a turn of its own as well stays, with a note that keeps the model from
// acting on it twice.
func (r *run) take(tx *store.Tx, req *turn.Request) (bool, error) {
	if req.Queued != turn.SteerBacklog {
		return tx.Follow(r.turn.Claim.Run, req)
	}
	later := *req
	later.Queued, later.Text = turn.Followup, "(You saw this during your last turn. Do only what is left of it.)\n"+req.Text
	return tx.Revise(&later)
}
