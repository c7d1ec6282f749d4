package approval

import (
	"context"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Approvals in OpenClaw's form.
type (
	// An ExecApproval has, as its command, all that would be allowed.
	ExecApproval struct {
		ID      string `json:"id"`
		Request struct {
			Command string          `json:"command"`
			Tool    string          `json:"tool"`
			User    string          `json:"user"`
			Agent   string          `json:"agentId"`
			Session turn.SessionKey `json:"sessionKey"`
		} `json:"request"`
		Expires int64 `json:"expiresAtMs"`
	}
	// ExecDecision is "allow-once", "allow-always" or "deny".
	ExecDecision struct {
		ID       string `json:"id"`
		Decision string `json:"decision"`
	}
)

// The approval methods of OpenClaw's clients.
var (
	ExecApprovalList    = rpc.Method[rpc.None, []ExecApproval]{Name: "exec.approval.list", Scope: rpc.Approvals, Summary: "List what waits for approval, as the events have it"}
	ExecApprovalResolve = rpc.Method[ExecDecision, rpc.Done]{Name: "exec.approval.resolve", Scope: rpc.Approvals, Summary: "Answer with `allow-once`, `allow-always` or `deny`"}
)

// AsExec returns an approval in OpenClaw's form.
func AsExec(a store.Approval) ExecApproval {
	e := ExecApproval{ID: a.ID, Expires: rpc.Millis(a.Expires)}
	e.Request.Command, e.Request.Tool, e.Request.User, e.Request.Agent, e.Request.Session = Question(a), a.Tool, a.User, a.Session.Agent(), a.Session
	return e
}

// Decision returns OpenClaw's word for a verdict.
func Decision(v store.Verdict) string {
	return map[store.Verdict]string{store.Allowed: "allow-once", store.AllowedAlways: "allow-always", store.Denied: "deny"}[v]
}

func serveExecApprovals(table rpc.Table, db *store.DB) {
	ExecApprovalList.Serve(table, func(context.Context, rpc.Caller, rpc.None) (list []ExecApproval, err error) {
		pending, err := db.OwnersApprovals()
		for _, a := range pending {
			list = append(list, AsExec(a))
		}
		return list, err
	})
	ExecApprovalResolve.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p ExecDecision) (rpc.Done, error) {
		for _, verdict := range []store.Verdict{store.Allowed, store.AllowedAlways, store.Denied} {
			if Decision(verdict) == p.Decision {
				_, err := Answer(tx, p.ID, "", verdict, answererOf(caller), "")
				return rpc.Done{OK: true}, err
			}
		}
		return rpc.Done{}, turn.Notice(`The decision must be "allow-once", "allow-always" or "deny".`)
	}))
}
