package memory

import (
	"context"
	"errors"
	"slices"

	"github.com/chela-agent/chela/internal/data/memory/index"
)

// A Status says how a scope stands.
type Status struct {
	Agent string `json:"agent"`
	Tier  Tier   `json:"tier"`
	Dir   string `json:"dir"`
	Index string `json:"index"`
	index.Size
	Conversations int `json:"conversations"`
	// Model is empty for search by keywords alone.
	Model    string   `json:"model,omitzero"`
	Problems []string `json:"problems"`
}

// Status brings a scope's index up to date and describes it. It embeds nothing.
func (m *Memory) Status(ctx context.Context, s Scope) (Status, error) {
	status := Status{Agent: s.Agent, Tier: s.Tier, Dir: s.Dir, Index: m.indexes().Where(s.name())}
	if embedder := m.embedder(); embedder != nil {
		status.Model = embedder.Info().Ref()
	}
	err := m.with(ctx, s, func(o *open) (err error) {
		status.Conversations, status.Problems = len(o.pasts), slices.Concat(o.problems, m.Problems())
		status.Size, err = o.index.Size()
		return err
	})
	return status, err
}

// Reindex brings a scope's index up to date with all its embeddings, from nothing if
// anew is set. A failure of embeddings is among the problems of the status.
func (m *Memory) Reindex(ctx context.Context, s Scope, anew bool) (Status, error) {
	if anew {
		if err := m.removeIndex(ctx, s); err != nil {
			return Status{}, err
		}
	}
	if err := m.Prune(ctx, s.Agent); err != nil {
		return Status{}, err
	}
	// The work is done in rounds, so that others can search in between.
	for done := m.embedder() == nil; !done; {
		err := m.with(ctx, s, func(o *open) (err error) {
			done, err = o.embedChunks(ctx, chunksPerSearch)
			return err
		})
		if errors.As(err, new(*outage)) {
			break
		} else if err != nil {
			return Status{}, err
		}
	}
	return m.Status(ctx, s)
}
