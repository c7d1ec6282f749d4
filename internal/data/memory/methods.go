package memory

import (
	"context"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The methods of memory.
var (
	SearchMethod  = rpc.Method[SearchParams, Results]{Name: "memory.search", Scope: rpc.Read, AnyPerson: true, Summary: "Search memory"}
	StatusMethod  = rpc.Method[ScopeRef, Status]{Name: "memory.status", Scope: rpc.Read, Summary: "Report on memory's index"}
	ReindexMethod = rpc.Method[ReindexParams, Status]{Name: "memory.reindex", Summary: "Index memory again"}
	SetMethod     = rpc.Method[NoteEdit, rpc.Done]{Name: "memory.set", AnyPerson: true, Summary: "Replace a note, unless it has changed since it was read"}
)

// A ScopeRef names the memory that the owner has in direct chats, or else in a
// group's session.
type ScopeRef struct {
	Agent   string `json:"agent,omitzero"`
	Session string `json:"session,omitzero"`
}

// A SearchParams is a search of a scope.
type SearchParams struct {
	ScopeRef
	Query
}

// ReindexParams name the scope to index.
type ReindexParams struct {
	ScopeRef
	// Force throws the index away first, embeddings included.
	Force bool `json:"force,omitzero"`
}

func (m *Memory) serve(table rpc.Table) {
	SetMethod.Serve(table, m.set)
	SearchMethod.Serve(table, func(ctx context.Context, caller rpc.Caller, p SearchParams) (Results, error) {
		scope, err := m.ScopeFor(caller, p.ScopeRef)
		if err != nil {
			return Results{}, err
		}
		return m.Search(ctx, scope, p.Query, m.nowFor(caller.User()))
	})
	StatusMethod.Serve(table, func(ctx context.Context, caller rpc.Caller, p ScopeRef) (Status, error) {
		scope, err := m.ScopeFor(caller, p)
		if err != nil {
			return Status{}, err
		}
		return m.Status(ctx, scope)
	})
	ReindexMethod.Serve(table, func(ctx context.Context, caller rpc.Caller, p ReindexParams) (Status, error) {
		scope, err := m.ScopeFor(caller, p.ScopeRef)
		if err != nil {
			return Status{}, err
		}
		return m.Reindex(ctx, scope, p.Force)
	})
}

// NoteEdit replaces a note. Base is the text as it was read, or empty for a new note.
type NoteEdit struct {
	ScopeRef
	Path string `json:"path"`
	Base string `json:"base"`
	Text string `json:"text"`
}

func (m *Memory) set(_ context.Context, caller rpc.Caller, p NoteEdit) (rpc.Done, error) {
	scope, err := m.ScopeFor(caller, p.ScopeRef)
	if err != nil {
		return rpc.Done{}, err
	}
	if caller.Role != turn.Owner && scope.Tier != UserTier {
		return rpc.Done{}, turn.Notice("These notes are the owner's, who alone can edit them here.")
	}
	if err := m.SetNote(scope, p.Path, p.Base, p.Text); err != nil {
		return rpc.Done{}, turn.Notice(err.Error())
	}
	return rpc.Done{OK: true}, m.DB.Update(func(tx *store.Tx) error {
		return tx.Audit(store.AuditRecord{Kind: "memory.changed", Who: caller.User(), What: p.Path + " of " + scope.Agent})
	})
}
