package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// ApprovalAnswer is the parameters of [ApprovalsResolve].
type ApprovalAnswer struct {
	ID      string        `json:"id"`
	Verdict store.Verdict `json:"verdict"`
	Reason  string        `json:"reason,omitzero"`
}

// GrantRef names a kept grant.
type GrantRef struct {
	ID int64 `json:"id"`
}

// AuditQuery is the parameters of [AuditList].
type AuditQuery struct {
	// Kind is a kind or the start of one, such as "tool".
	Kind   string `json:"kind,omitzero"`
	Before int64  `json:"before,omitzero"`
	Limit  int    `json:"limit,omitzero"`
}

// AuditAnchor is the parameters of [AuditVerify].
type AuditAnchor struct {
	// Head is what an earlier check reported.
	Head string `json:"head,omitzero"`
}

// PolicyQuery describes a turn: by its sender, or else by its role.
type PolicyQuery struct {
	Channel string    `json:"channel,omitzero"`
	Sender  string    `json:"sender,omitzero"`
	Group   string    `json:"group,omitzero"`
	Role    turn.Role `json:"role,omitzero"`
	Agent   string    `json:"agent,omitzero"`
	Model   string    `json:"model,omitzero"`
}

// PolicyReport says which tools such a turn has. Role is empty if it is not let in.
type PolicyReport struct {
	Role  turn.Role     `json:"role"`
	Agent string        `json:"agent"`
	Model string        `json:"model"`
	Tools []ToolVerdict `json:"tools"`
}

// A ToolVerdict is what policy makes of one tool.
type ToolVerdict struct {
	Name      string          `json:"name"`
	RemovedBy *policy.Removal `json:"removedBy,omitzero"`
}

// The methods for approvals, policy and the audit log.
var (
	ApprovalsList    = rpc.Method[rpc.None, []store.Approval]{Name: "approvals.list", Scope: rpc.Approvals, Summary: "List what waits for approval, in full"}
	ApprovalsResolve = rpc.Method[ApprovalAnswer, store.Approval]{Name: "approvals.resolve", Scope: rpc.Approvals, Summary: "Answer with `allowed`, `always` or `denied`, and a reason"}
	GrantsList       = rpc.Method[rpc.None, []store.Grant]{Name: "grants.list", Scope: rpc.Approvals, Summary: "List the answers that were kept"}
	GrantsRevoke     = rpc.Method[GrantRef, store.Grant]{Name: "grants.revoke", Scope: rpc.Approvals, Summary: "Forget a kept answer"}
	AuditList        = rpc.Method[AuditQuery, []store.AuditRecord]{Name: "audit.list", Scope: rpc.Read, Summary: "Read the audit log"}
	AuditVerify      = rpc.Method[AuditAnchor, store.AuditCheck]{Name: "audit.verify", Scope: rpc.Read, Summary: "Check the audit log's chain"}
	PolicyExplain    = rpc.Method[PolicyQuery, PolicyReport]{Name: "policy.explain", Scope: rpc.Read, Summary: "Say which tools a sender has, and what removed the others"}
)

// ServeApprovals adds the methods that answer approvals and manage what was kept.
func ServeApprovals(table rpc.Table, db *store.DB) {
	serveExecApprovals(table, db)
	ApprovalsList.Serve(table, func(context.Context, rpc.Caller, rpc.None) ([]store.Approval, error) { return db.PendingApprovals() })
	ApprovalsResolve.Serve(table, inTx(db, func(tx *store.Tx, caller rpc.Caller, p ApprovalAnswer) (store.Approval, error) {
		if p.Verdict != store.Allowed && p.Verdict != store.AllowedAlways && p.Verdict != store.Denied {
			return store.Approval{}, turn.Notice(`The verdict must be "allowed", "always" or "denied".`)
		}
		return approval.Answer(tx, p.ID, "", p.Verdict, caller.User(), p.Reason)
	}))
	GrantsList.Serve(table, func(context.Context, rpc.Caller, rpc.None) ([]store.Grant, error) { return db.Grants() })
	GrantsRevoke.Serve(table, inTx(db, func(tx *store.Tx, caller rpc.Caller, p GrantRef) (store.Grant, error) {
		grant, err := tx.RevokeGrant(p.ID)
		if errors.Is(err, store.ErrNotFound) {
			return grant, turn.Notice(fmt.Sprintf("There is no grant %d. See `chela approvals grants`.", p.ID))
		}
		return grant, errors.Join(err, tx.Audit(store.AuditRecord{Kind: "grant.revoked", Who: caller.User(), What: grant.Action}))
	}))
}

// ServeAudit adds the methods that read the audit log.
func ServeAudit(table rpc.Table, db *store.DB) {
	AuditList.Serve(table, func(_ context.Context, _ rpc.Caller, p AuditQuery) ([]store.AuditRecord, error) {
		return db.AuditLog(p.Kind, p.Before, min(cmp.Or(max(p.Limit, 0), 50), 10_000))
	})
	AuditVerify.Serve(table, func(_ context.Context, _ rpc.Caller, p AuditAnchor) (store.AuditCheck, error) {
		return db.VerifyAudit(p.Head)
	})
}

// inTx makes a method's handler of a function that runs in one transaction.
func inTx[Params, Result any](db *store.DB, f func(*store.Tx, rpc.Caller, Params) (Result, error)) func(context.Context, rpc.Caller, Params) (Result, error) {
	return func(_ context.Context, caller rpc.Caller, p Params) (result Result, err error) {
		err = db.Update(func(tx *store.Tx) error {
			result, err = f(tx, caller, p)
			return err
		})
		return result, err
	}
}
