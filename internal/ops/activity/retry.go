package activity

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// RetryMethod runs the message of a failed turn again, as its sender's. It does so once, however often it is called.
var RetryMethod = rpc.Method[TraceQuery, TraceQuery]{Name: "activity.retry", Summary: "Run the message of a failed turn again, and return the new run"}

// again returns the request that repeats a failed one, if that can be made.
func again(p store.Passage, opening llm.Message) (req turn.Request, ok bool) {
	req = p.Request
	if p.Status != turn.Failed || req.Source == "" || opening.Role != llm.User {
		return req, false
	}
	req.Source, req.Time, req.Queueing, req.Alias = "again:"+string(p.Run), time.Now(), turn.Queueing{Browser: req.Browser}, ""
	req.Text, req.Images, req.Foreign = transcript.Words(opening), opening.Images, req.Foreign || !opening.Own
	return req, true
}

func (t Tracer) retry(ctx context.Context, caller rpc.Caller, q TraceQuery) (TraceQuery, error) {
	const errCannot = turn.Notice("Only a person's message whose turn has failed can be run again, and only while its conversation is kept.")
	found, err := t.DB.Passages(store.PassageFilter{Run: q.Run, Limit: 1})
	if err != nil || len(found) == 0 || found[0].Run != q.Run {
		return q, cmp.Or[error](err, errCannot)
	}
	entries, err := t.DB.OpeningEntries(found[0].Conversation, []turn.RunID{q.Run})
	if err != nil || len(entries) == 0 {
		return q, cmp.Or[error](err, errCannot)
	}
	req, ok := again(found[0], entries[0].Message)
	if !ok {
		return q, errCannot
	}
	// The sender may have lost their role since.
	if req.Role, err = t.Standing(t.DB.Reader, req.Authority); req.Role == "" {
		return q, cmp.Or[error](err, turn.Notice("Its sender is no longer let in."))
	}
	return TraceQuery{req.Run()}, errors.Join(err, t.Publish(ctx, &req), t.DB.Update(func(tx *store.Tx) error {
		return tx.Audit(store.AuditRecord{Kind: "turn.retried", Who: caller.User(), What: string(q.Run)})
	}))
}
