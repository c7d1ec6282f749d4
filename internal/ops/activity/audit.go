package activity

import (
	"cmp"
	"context"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

// The methods that read the audit log.
var (
	AuditList   = rpc.Method[AuditQuery, []store.AuditRecord]{Name: "audit.list", Scope: rpc.Read, Summary: "Read the audit log"}
	AuditVerify = rpc.Method[AuditAnchor, store.AuditCheck]{Name: "audit.verify", Scope: rpc.Read, Summary: "Check the audit log's chain"}
)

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

func serveAudit(table rpc.Table, db *store.DB) {
	AuditList.Serve(table, func(_ context.Context, _ rpc.Caller, p AuditQuery) ([]store.AuditRecord, error) {
		return db.AuditLog(p.Kind, p.Before, min(cmp.Or(max(p.Limit, 0), 50), 10_000))
	})
	AuditVerify.Serve(table, func(_ context.Context, _ rpc.Caller, p AuditAnchor) (store.AuditCheck, error) {
		return db.VerifyAudit(p.Head)
	})
}
