// Package memory keeps what an assistant should not forget: notes in Markdown files,
// and past conversations.
//
// Whoever asks has one [Scope], and each scope has an index of its own, so no
// query can stray into another person's memory. An index is opened and brought up to
// date when it is searched, and once after a person's turns. In between it is closed.
package memory

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Memory serves all scopes. Its exported fields do not change once it is in use.
type Memory struct {
	// Dir holds groups' notes, copies of notes from before they were rewritten, and on
	// SQLite the indexes.
	Dir string
	DB  *store.DB
	// Checkouts is nil unless nodes share notes through the database.
	Checkouts *backend.Checkouts
	Log       *slog.Logger
	Secrets   *secret.Redactor
	// Zone is the owner's. ZoneOf returns a user's, in which their day's note begins and the times that they name are read.
	Zone   *time.Location
	ZoneOf func(store.Reader, string) *time.Location
	// ScopeOf returns the scope of a turn, or [ErrNoScope].
	ScopeOf func(*turn.Turn) (Scope, error)

	// Undo and Origins may be nil.
	Undo    *undo.Keeper
	Origins *origin.Keeper
	// Checker returns the model that lists what a person has said.
	Checker func(*turn.Turn) (llm.Model, error)

	// defaultAgent is meant by a method that names none.
	defaultAgent string
	// promptBytes is how much of MEMORY.md is in the prompt.
	promptBytes int
	// patience is how long a turn waits for recall.
	patience time.Duration
	// offer is nil unless the built-in model is wanted.
	offer *offer
	// oneShot says that the process ends after one command, and so before any upkeep.
	oneShot bool

	// Notes and Conversations say what is searched.
	Notes, Conversations      bool
	ChunkTokens, ChunkOverlap int
	Ranking                   Ranking
	// Embedder is that of a provider which the owner has named. Without one, Builtin serves once it
	// is installed. Both may be nil.
	Embedder llm.Embedder
	Builtin  Builtin
	// SetupProblem says why there is no Embedder, if one was asked for.
	SetupProblem string
	// CachedQueries is how many queries' vectors a scope keeps.
	CachedQueries int

	// inUse maps an index to a channel that closes when its user is done.
	inUse sync.Map
	// writing orders changes to notes.
	writing sync.Mutex
	outage  atomic.Pointer[outage]
	// postgres has the indexes if it has the database.
	postgres atomic.Pointer[index.Postgres]
	// heard maps a turn to what was last [heard] in it.
	heard sync.Map
	// digests maps a note's path to its last [digest].
	digests sync.Map
	// unreadable has a [failure] for each document that could not be converted.
	unreadable sync.Map
	watches    watches
	upkeep     upkeep
}

// nowFor returns the time in a user's zone.
func (m *Memory) nowFor(user string) time.Time { return time.Now().In(m.ZoneOf(m.DB.Reader, user)) }

func (m *Memory) copiesDir(s Scope) string { return filepath.Join(m.Dir, "copies", s.name()) }

// openNotes opens a scope's folder, with what other nodes have changed in it.
func (m *Memory) openNotes(s Scope) (*os.Root, error) {
	if err := m.Checkouts.Sync(s.Dir); err != nil {
		return nil, err
	}
	return os.OpenRoot(s.Dir)
}

func (m *Memory) indexes() index.Home {
	if side := m.DB.Side(); side != nil {
		m.postgres.CompareAndSwap(nil, &index.Postgres{DB: side})
		return m.postgres.Load()
	}
	return index.Files(filepath.Join(m.Dir, "index"))
}

// lock waits for this process's sole use of an index.
func (m *Memory) lock(ctx context.Context, name string) (unlock func(), err error) {
	done := make(chan struct{})
	for {
		other, taken := m.inUse.LoadOrStore(name, done)
		if !taken {
			return func() { m.inUse.Delete(name); close(done) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// An open scope has an index that is up to date.
type open struct {
	*Memory
	index *index.Index
	// pasts are the scope's conversations, by path.
	pasts map[string]store.Past
	// problems name the notes that could not be read.
	problems []string
}

func (m *Memory) with(ctx context.Context, s Scope, f func(*open) error) error {
	return m.asItIs(ctx, s, func(x *index.Index) error {
		o := &open{Memory: m, index: x}
		if err := o.update(ctx, s); err != nil {
			return fmt.Errorf("update the memory index: %w", err)
		}
		return f(o)
	})
}

// asItIs opens a scope's index, which may be out of date. Nothing that f reads may be shown.
func (m *Memory) asItIs(ctx context.Context, s Scope, f func(*index.Index) error) error {
	unlock, err := m.lock(ctx, s.name())
	if err != nil {
		return err
	}
	defer unlock()
	return m.indexes().With(s.name(), func(x *index.Index) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return f(x)
	})
}
