package approval

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Query is the parameters of [GetMethod].
type Query struct {
	ID string `json:"id"`
	// Wait holds the result back until the approval has an answer.
	Wait bool `json:"wait,omitzero"`
}

// GetMethod lets a client that shows a question learn of an answer from elsewhere.
var GetMethod = rpc.Method[Query, store.Approval]{Name: "approvals.get", Scope: rpc.Approvals, Summary: "Return one approval with its verdict, and wait for that if asked"}

func (d *Desk) get(ctx context.Context, caller rpc.Caller, q Query) (store.Approval, error) {
	if q.ID == "" {
		return store.Approval{}, turn.Notice("Name the approval by its id.")
	}
	changed := make(chan struct{}, 1)
	wake := func(struct{}) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	defer d.DB.Subscribe(store.Rescan.On(wake), store.ApprovalChanged.On(func(store.Approval) { wake(struct{}{}) })).Cancel()
	for {
		a, err := find(d.DB.Reader, strings.ToUpper(q.ID), "", answererOf(caller))
		if err != nil || !q.Wait || a.Verdict != store.Pending {
			return a, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return a, context.Cause(ctx)
		}
	}
}
