package memory

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/secret"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A fixture is a memory with the default settings and one shelf.
type fixture struct {
	*Memory
	t     testing.TB
	shelf Shelf
}

func newFixture(t testing.TB) *fixture {
	db, err := store.Open(filepath.Join(t.TempDir(), "chela.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	f := &fixture{t: t, shelf: Shelf{Agent: "main", Tier: AgentTier, Dir: t.TempDir(), Recalls: func(store.Past) bool { return true }}}
	f.Memory = &Memory{
		Dir: t.TempDir(), DB: db, Log: slog.New(slog.DiscardHandler), Secrets: &secret.Redactor{}, Zone: time.UTC,
		ShelfOf: func(*turn.Turn) (Shelf, error) { return f.shelf, nil },
		Notes:   true, Conversations: true, ChunkTokens: 400, ChunkOverlap: 80, CachedQueries: 256,
		Ranking: Ranking{MaxResults: 6, MinScore: 0.05, VectorWeight: 0.7, TextWeight: 0.3},
	}
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.shelf.Dir, name) }

func (f *fixture) write(name, content string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	require.NoError(f.t, os.WriteFile(f.path(name), []byte(content), 0o600))
}

func (f *fixture) content(path string) string {
	data, err := os.ReadFile(path)
	require.NoError(f.t, err)
	return string(data)
}

func (f *fixture) search(query string) Results {
	f.t.Helper()
	results, err := f.Search(f.t.Context(), f.shelf, Query{Text: query})
	require.NoError(f.t, err)
	return results
}

func (f *fixture) paths(query string) (paths []string) {
	f.t.Helper()
	for _, hit := range f.search(query).Hits {
		paths = append(paths, hit.Path)
	}
	return paths
}
