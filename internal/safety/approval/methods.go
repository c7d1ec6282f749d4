package approval

import (
	"context"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Resolution is the parameters of [ResolveMethod].
type Resolution struct {
	ID      string        `json:"id"`
	Verdict store.Verdict `json:"verdict"`
	Reason  string        `json:"reason,omitzero"`
}

// GrantRef names a kept grant.
type GrantRef struct {
	ID int64 `json:"id"`
}

// The methods for approvals.
var (
	ListMethod    = rpc.Method[rpc.None, []store.Approval]{Name: "approvals.list", Scope: rpc.Approvals, AnyPerson: true, Summary: "List what waits for the caller's approval, in full"}
	ResolveMethod = rpc.Method[Resolution, store.Approval]{Name: "approvals.resolve", Scope: rpc.Approvals, AnyPerson: true, Summary: "Answer with `allowed`, `always` or `denied`, and a reason"}
	GrantsList    = rpc.Method[rpc.None, []store.Grant]{Name: "grants.list", Scope: rpc.Approvals, Summary: "List the answers that were kept"}
	GrantsRevoke  = rpc.Method[GrantRef, store.Grant]{Name: "grants.revoke", Scope: rpc.Approvals, Summary: "Forget a kept answer"}
)

// serve adds the methods that answer approvals and manage what was kept.
func (d *Desk) serve(table rpc.Table) {
	db := d.DB
	serveExecApprovals(table, db)
	ListMethod.Serve(table, func(_ context.Context, caller rpc.Caller, _ rpc.None) ([]store.Approval, error) {
		return answererOf(caller).pending(db.Reader)
	})
	ResolveMethod.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p Resolution) (store.Approval, error) {
		if p.Verdict != store.Allowed && p.Verdict != store.AllowedAlways && p.Verdict != store.Denied {
			return store.Approval{}, turn.Notice(`The verdict must be "allowed", "always" or "denied".`)
		}
		return Answer(tx, p.ID, "", p.Verdict, answererOf(caller), d.Redact(p.Reason))
	}))
	GrantsList.Serve(table, func(context.Context, rpc.Caller, rpc.None) ([]store.Grant, error) { return db.Grants() })
	GrantsRevoke.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p GrantRef) (store.Grant, error) {
		return revoke(tx, p.ID, caller.User(), "chela approvals grants")
	}))
}
