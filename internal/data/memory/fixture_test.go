package memory

import (
	"cmp"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/services"
	"github.com/chela-agent/chela/internal/turn"
)

// A fixture is a memory with the default settings and one scope.
type fixture struct {
	*Memory
	t        testing.TB
	scope    Scope
	database string
}

func newFixture(t testing.TB) *fixture {
	return fixtureOn(t, cmp.Or(services.SuiteDSN(t), filepath.Join(t.TempDir(), "chela.db")))
}

func onPostgres(database string) bool { return strings.HasPrefix(database, "postgres:") }

// fixtureOn takes a DSN or the path of a SQLite file.
func fixtureOn(t testing.TB, database string) *fixture {
	open := store.Open
	if onPostgres(database) {
		open = store.OpenPostgres
	}
	db, err := open(database)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	f := &fixture{t: t, database: database, scope: Scope{Agent: "main", Tier: AgentTier, Dir: t.TempDir(), Recalls: func(store.Past) bool { return true }}}
	f.Memory = &Memory{
		Dir: t.TempDir(), DB: db, Log: slog.New(slog.DiscardHandler), Secrets: &secret.Redactor{}, Zone: time.UTC,
		ZoneOf:  func(store.Reader, string) *time.Location { return time.UTC },
		ScopeOf: func(*turn.Turn) (Scope, error) { return f.scope, nil },
		Notes:   true, Conversations: true, ChunkTokens: defaultChunkTokens, ChunkOverlap: 20, promptBytes: 20_000, patience: time.Minute, CachedQueries: 256,
		Ranking: Ranking{MaxResults: 12, MinScore: 0.05, VectorWeight: 0.7, TextWeight: 0.3},
	}
	return f
}

// sql runs a statement behind the store's back.
func (f *fixture) sql(query string, into ...any) {
	driver, address := "pgx", f.database
	if !onPostgres(f.database) {
		driver, address = "sqlite", "file:"+f.database+"?_pragma=foreign_keys(on)"
	}
	raw, err := sql.Open(driver, address)
	require.NoError(f.t, err)
	if len(into) > 0 {
		err = raw.QueryRow(query).Scan(into...)
	} else {
		_, err = raw.Exec(query)
	}
	require.NoError(f.t, errors.Join(err, raw.Close()))
}

// stored returns all the text that a scope's index holds.
func (f *fixture) stored(s Scope) (text string) {
	if !onPostgres(f.database) {
		return f.content(f.indexes().Where(s.name()))
	}
	f.sql(`SELECT coalesce(string_agg(encode(c.text, 'escape') || c.terms || c.words::text, ' '), '')
		FROM memory_chunks c JOIN memory_indexes i ON i.id = c.home WHERE i.name = '`+s.name()+`'`, &text)
	return text
}

func (f *fixture) damageIndex() {
	if onPostgres(f.database) {
		f.sql(`DROP TABLE memory_documents`)
		return
	}
	require.NoError(f.t, os.WriteFile(f.indexes().Where(f.scope.name()), []byte(strings.Repeat("damaged", 1000)), 0o600))
}

func (f *fixture) path(name string) string { return filepath.Join(f.scope.Dir, name) }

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
	results, err := f.Search(f.t.Context(), f.scope, Query{Text: query}, time.Now())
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

// message returns the turn of a person's message in a conversation that has nothing else.
func message(text string, at time.Time) *turn.Turn {
	t := &turn.Turn{Request: *turn.NewRequest(turn.HostAuthority("agent:main:main"), turn.FromUser, "test", text)}
	t.Time, t.Policy = at, func(string) error { return nil }
	return t
}

var nothingSeen = feature.Seen{Has: func(string) bool { return false }}

// recalledAt returns what is recalled for a message, a passage a line, in the zone of its time.
func (f *fixture) recalledAt(text string, at time.Time) (recalled string) {
	f.ZoneOf = func(store.Reader, string) *time.Location { return at.Location() }
	for _, p := range f.Recall(f.t.Context(), message(text, at), nothingSeen) {
		recalled += "(" + p.Source + ") " + p.Text + "\n"
	}
	return recalled
}

func (f *fixture) recalled(text string) string { return f.recalledAt(text, time.Now()) }
