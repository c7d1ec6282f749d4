package gateway

import (
	"context"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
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
	// Done is the result of a method that has no other.
	Done struct {
		OK bool `json:"ok"`
	}
)

// The approval methods of OpenClaw's clients.
var (
	ExecApprovalList    = rpc.Method[rpc.None, []ExecApproval]{Name: "exec.approval.list", Scope: rpc.Approvals, Summary: "List what waits for approval, as the events have it"}
	ExecApprovalResolve = rpc.Method[ExecDecision, Done]{Name: "exec.approval.resolve", Scope: rpc.Approvals, Summary: "Answer with `allow-once`, `allow-always` or `deny`"}
)

// AskedApproval returns an approval in OpenClaw's form.
func AskedApproval(a store.Approval) ExecApproval {
	e := ExecApproval{ID: a.ID, Expires: millis(a.Expires)}
	e.Request.Command, e.Request.Tool, e.Request.User, e.Request.Agent, e.Request.Session = approval.Question(a), a.Tool, a.User, a.Session.Agent(), a.Session
	return e
}

// Decision returns OpenClaw's word for a verdict.
func Decision(v store.Verdict) string {
	return map[store.Verdict]string{store.Allowed: "allow-once", store.AllowedAlways: "allow-always", store.Denied: "deny"}[v]
}

func serveExecApprovals(table rpc.Table, db *store.DB) {
	ExecApprovalList.Serve(table, func(context.Context, rpc.Caller, rpc.None) (list []ExecApproval, err error) {
		pending, err := db.PendingApprovals()
		for _, a := range pending {
			list = append(list, AskedApproval(a))
		}
		return list, err
	})
	ExecApprovalResolve.Serve(table, inTx(db, func(tx *store.Tx, caller rpc.Caller, p ExecDecision) (Done, error) {
		for _, verdict := range []store.Verdict{store.Allowed, store.AllowedAlways, store.Denied} {
			if Decision(verdict) == p.Decision {
				_, err := approval.Answer(tx, p.ID, "", verdict, caller.User(), "")
				return Done{true}, err
			}
		}
		return Done{}, turn.Notice(`The decision must be "allow-once", "allow-always" or "deny".`)
	}))
}
