package agent

import (
	"slices"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// steer lets in the messages that were sent to correct this turn, and reports whether
// there were any. The calls that are still open do not run: they were made without
// knowing of the correction.
func (r *run) steer(open []llm.Call) (steered bool, err error) {
	waiting, err := r.DB.OpenWork(r.turn.Session)
	waiting = slices.DeleteFunc(waiting, func(w store.Work) bool {
		steers := w.Request.Queued == turn.Steer || w.Request.Queued == turn.SteerBacklog
		return !steers || w.Status != turn.Queued || w.Claim.Conversation != r.turn.Claim.Conversation || !w.Request.CanJoin(&r.turn.Request)
	})
	var corrections []*turn.Request
	for _, w := range waiting {
		// One that is refused stays queued, and is told why in a turn of its own.
		if !slices.ContainsFunc(r.turn.Screens, func(screen func(*turn.Request) error) bool { return screen(&w.Request) != nil }) {
			corrections = append(corrections, &w.Request)
		}
	}
	if err != nil || len(corrections) == 0 {
		return false, err
	}
	err = r.commit(r.DB.Advance, func(tx *store.Tx) (messages []llm.Message, err error) {
		for _, req := range corrections {
			if taken, err := tx.Steer(r.turn.Claim.Run, req); err != nil {
				return nil, err
			} else if taken {
				messages = append(messages, r.userMessage(req))
				r.turn.Untrusted.CompareAndSwap(false, req.Foreign)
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
