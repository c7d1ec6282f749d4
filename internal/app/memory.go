package app

import (
	"path/filepath"
	"slices"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) addMemory() error {
	c := a.Config.Agents.Defaults.MemorySearch
	m := &memory.Memory{
		Dir: filepath.Join(a.Config.Home, "memory"), DB: a.db, Checkouts: a.checkouts, Log: a.log, Secrets: a.secrets, Zone: a.zone,
		Notes: slices.Contains(c.Sources, "memory"), Conversations: slices.Contains(c.Sources, "sessions"),
		ChunkTokens: c.Chunking.Tokens, ChunkOverlap: c.Chunking.Overlap, CachedQueries: c.Cache.MaxEntries, Ranking: rankingFrom(c),
	}
	a.memory = m
	shelves := shelves{a, m}
	m.ShelfOf = shelves.ofTurn
	gateway.ServeMemory(a.methods, m, shelves.named)
	if !c.Enabled {
		return nil
	}
	if c.Provider != "" {
		var err error
		if m.Embedder, err = a.embedder(c); err != nil {
			m.SetupProblem = err.Error()
		}
	}
	a.tools = append(a.tools, m.Tools()...)
	a.sections = append(a.sections, func(t *turn.Turn) string { return m.Section(t, a.Config.Agents.Defaults.BootstrapMaxChars) })
	a.checks = append(a.checks, m.Problems)
	a.beforeCompaction = m.Extract
	return nil
}

func rankingFrom(c memory.Config) memory.Ranking {
	h := c.Query.Hybrid
	r := memory.Ranking{MaxResults: c.Query.MaxResults, MinScore: c.Query.MinScore, VectorWeight: h.VectorWeight, TextWeight: h.TextWeight}
	if h.MMR.Enabled {
		r.Diversity = 1 - h.MMR.Lambda
	}
	if h.TemporalDecay.Enabled {
		r.HalfLifeDays = h.TemporalDecay.HalfLifeDays
	}
	return r
}

// embedder uses the provider's address and key, unless memory has its own. A key that
// was given for one address is never sent to another.
func (a *App) embedder(c memory.Config) (llm.Embedder, error) {
	p := a.providers.Providers[c.Provider]
	if c.Remote.BaseURL != "" {
		p = provider.Provider{API: p.API, BaseURL: c.Remote.BaseURL, Keys: []string{""}}
	}
	if key := string(c.Remote.APIKey); key != "" {
		p.Keys = []string{key}
	}
	registry := &provider.Registry{Providers: map[string]provider.Provider{c.Provider: p}, Getenv: a.Config.Vars.Get, HTTP: a.http, Log: a.log, Redact: a.secrets.Redact}
	e, err := registry.Embedder(c.Provider + "/" + c.Model)
	if err != nil {
		return nil, err
	}
	return a.budget.MeterEmbedder(e), nil
}
