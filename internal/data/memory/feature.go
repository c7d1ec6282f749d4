package memory

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/memory/builtin"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// Options are what memory needs of other parts.
type Options struct {
	// Checkouts is nil unless nodes share notes through the database.
	Checkouts *backend.Checkouts
	Roles     policy.Roles
	Owners    Owners
	Undo      *undo.Keeper
	Origins   *origin.Keeper
	// Checker returns the model that lists what a person has said.
	Checker func(*turn.Turn) (llm.Model, error)
	// Embedder returns a provider's embedding model. baseURL and key replace the provider's, if set.
	Embedder func(provider, model, baseURL, key string) (llm.Embedder, error)
}

// New returns the memory that the config describes.
func New(env *feature.Env, c Config, o Options) *Memory {
	m := &Memory{
		Dir: filepath.Join(env.Home, "memory"), DB: env.DB, Checkouts: o.Checkouts, Log: env.Log, Secrets: env.Secrets, Zone: env.Zone,
		Notes: slices.Contains(c.Sources, "memory"), Conversations: slices.Contains(c.Sources, "sessions"),
		ChunkTokens: c.Chunking.Tokens, ChunkOverlap: c.Chunking.Overlap, CachedQueries: c.Cache.MaxEntries, Ranking: c.ranking(),
		Undo: o.Undo, Origins: o.Origins, Checker: o.Checker, defaultAgent: env.Agents[0].ID,
	}
	m.ZoneOf, m.oneShot = env.ZoneOf, !env.Serving
	m.patience = recallTime
	if c.WantsBuiltin() {
		files := builtin.FilesOf(env.Host, c.Builtin.Mirror)
		m.Builtin = feature.Reuse(env, "built-in embedding model", c.Builtin.KeepAliveMinutes, func() (*builtin.Model, func() error) {
			model := builtin.New(files, time.Duration(c.Builtin.KeepAliveMinutes)*time.Minute)
			return model, model.Close
		})
		m.offer = newOffer(env, files, c.Builtin.Offer)
	}
	o.Undo.Register(undoKind, restoreHidden)
	m.ScopeOf = privacy{m, env, o.Roles, o.Owners}.scopeOf
	if c.Enabled && c.Provider != "" {
		var err error
		if m.Embedder, err = o.Embedder(c.Provider, c.Model, c.Remote.BaseURL, string(c.Remote.APIKey)); err != nil {
			m.SetupProblem = err.Error()
		}
	}
	return m
}

// Feature returns memory's methods and, if it is enabled, all that gives it to the model.
// promptBytes bounds its part of the prompt.
func (m *Memory) Feature(c Config, promptBytes int) feature.Feature {
	if !c.Enabled {
		return feature.Feature{Methods: m.serve}
	}
	m.promptBytes = promptBytes
	f := feature.Feature{
		Tools:       m.Tools(),
		Commands:    []feature.Command{m.rememberCommand(), m.recallCommand(c)},
		Methods:     m.serve,
		Prompt:      func(t *turn.Turn) string { return m.Section(t, promptBytes) },
		Problems:    m.Problems,
		AroundReply: m.keepUpAfter,
		Run:         m.runInBackground,
	}
	if c.Recall {
		f.Recall = m.Recall
	}
	return f
}
