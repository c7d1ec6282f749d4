// Package memory keeps what an assistant should not forget: notes in Markdown files,
// and past conversations.
//
// Whoever asks has one [Shelf], and each shelf has an index of its own, so no
// query can stray into another person's memory. An index is opened and brought up to
// date when it is searched. Between searches nothing runs and nothing is held.
package memory

import (
	"context"
	"crypto/sha256"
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
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Memory serves all shelves. Its exported fields do not change once it is in use.
type Memory struct {
	// Dir holds groups' notes, copies of notes from before they were rewritten, and on
	// SQLite the indexes.
	Dir string
	DB  *store.DB
	// Checkouts is nil unless nodes share notes through the database.
	Checkouts *backend.Checkouts
	Log       *slog.Logger
	Secrets   *secret.Redactor
	// Zone says when a day's note begins.
	Zone *time.Location
	// ShelfOf returns the shelf of a turn, or [ErrNoShelf].
	ShelfOf func(*turn.Turn) (Shelf, error)

	// Notes and Conversations say what is searched.
	Notes, Conversations      bool
	ChunkTokens, ChunkOverlap int
	Ranking                   Ranking
	// Embedder is nil for search by keywords alone.
	Embedder llm.Embedder
	// SetupProblem says why there is no Embedder, if one was asked for.
	SetupProblem string
	// CachedQueries is how many queries' vectors a shelf keeps.
	CachedQueries int

	// inUse maps an index to a channel that closes when its user is done.
	inUse sync.Map
	// writing orders changes to notes.
	writing sync.Mutex
	outage  atomic.Pointer[outage]
	// postgres has the indexes if it has the database.
	postgres atomic.Pointer[index.Postgres]
	// digests maps a note's path to its last [digest].
	digests sync.Map
}

// ErrNoShelf is the error for someone whose role has no memory.
const ErrNoShelf = turn.Notice("This role has no memory. The owner can set its memory to \"own\" in permissions.roles.")

// A Tier says whose a shelf's notes are.
type Tier string

// The tiers.
const (
	AgentTier   Tier = "agent"
	UserTier    Tier = "user"
	SessionTier Tier = "session"
)

// A Shelf is all that one asker may recall.
type Shelf struct {
	Agent string
	Tier  Tier
	// Holder tells the shelf from the agent's others of its tier.
	Holder string
	// Dir holds MEMORY.md and memory/. It need not exist.
	Dir string
	// Recalls reports whether a conversation of the agent is on the shelf.
	Recalls func(store.Past) bool
	// Among, if set, spares asking that of everyone's conversations.
	Among func() (store.Among, error)
}

func (s Shelf) name() string {
	sum := sha256.Sum256([]byte(s.Holder))
	return fmt.Sprintf("%s/%s-%x", s.Agent, s.Tier, sum[:12])
}

// SessionShelf returns the shelf of a session that several people share.
func (m *Memory) SessionShelf(key turn.SessionKey) Shelf {
	s := Shelf{Agent: key.Agent(), Tier: SessionTier, Holder: string(key), Recalls: func(p store.Past) bool { return p.Session == key }}
	s.Among = func() (store.Among, error) { return store.Among{Session: key}, nil }
	s.Dir = filepath.Join(m.Dir, "notes", s.name())
	return s
}

func (m *Memory) copiesDir(s Shelf) string { return filepath.Join(m.Dir, "copies", s.name()) }

// openNotes opens a shelf's folder, with what other nodes have changed in it.
func (m *Memory) openNotes(s Shelf) (*os.Root, error) {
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

// An open shelf has an index that is up to date.
type open struct {
	*Memory
	index *index.Index
	// pasts are the shelf's conversations, by path.
	pasts map[string]store.Past
	// problems name the notes that could not be read.
	problems []string
}

func (m *Memory) with(ctx context.Context, s Shelf, f func(*open) error) error {
	unlock, err := m.lock(ctx, s.name())
	if err != nil {
		return err
	}
	defer unlock()
	return m.indexes().With(s.name(), func(x *index.Index) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		o := &open{Memory: m, index: x}
		if err := o.update(ctx, s); err != nil {
			return fmt.Errorf("update the memory index: %w", err)
		}
		return f(o)
	})
}
