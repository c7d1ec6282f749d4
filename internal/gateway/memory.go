package gateway

import (
	"context"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/rpc"
)

// The methods of memory.
var (
	MemorySearch  = rpc.Method[MemoryQuery, memory.Results]{Name: "memory.search", Scope: rpc.Read, Summary: "Search memory"}
	MemoryStatus  = rpc.Method[MemoryShelf, memory.Status]{Name: "memory.status", Scope: rpc.Read, Summary: "Report on memory's index"}
	MemoryReindex = rpc.Method[MemoryReindexParams, memory.Status]{Name: "memory.reindex", Summary: "Index memory again"}
)

// A MemoryShelf names the memory that the owner has in direct chats, or else in a
// group's session.
type MemoryShelf struct {
	Agent   string `json:"agent,omitzero"`
	Session string `json:"session,omitzero"`
}

// A MemoryQuery is a search of a shelf.
type MemoryQuery struct {
	MemoryShelf
	memory.Query
}

// MemoryReindexParams name the shelf to index.
type MemoryReindexParams struct {
	MemoryShelf
	// Force throws the index away first, embeddings included.
	Force bool `json:"force,omitzero"`
}

// ServeMemory adds the methods of memory.
func ServeMemory(table rpc.Table, m *memory.Memory, find func(rpc.Caller, MemoryShelf) (memory.Shelf, error)) {
	MemorySearch.Serve(table, func(ctx context.Context, caller rpc.Caller, p MemoryQuery) (memory.Results, error) {
		shelf, err := find(caller, p.MemoryShelf)
		if err != nil {
			return memory.Results{}, err
		}
		return m.Search(ctx, shelf, p.Query)
	})
	MemoryStatus.Serve(table, func(ctx context.Context, caller rpc.Caller, p MemoryShelf) (memory.Status, error) {
		shelf, err := find(caller, p)
		if err != nil {
			return memory.Status{}, err
		}
		return m.Status(ctx, shelf)
	})
	MemoryReindex.Serve(table, func(ctx context.Context, caller rpc.Caller, p MemoryReindexParams) (memory.Status, error) {
		shelf, err := find(caller, p.MemoryShelf)
		if err != nil {
			return memory.Status{}, err
		}
		return m.Reindex(ctx, shelf, p.Force)
	})
}
