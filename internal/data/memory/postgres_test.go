package memory

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/services"
)

// postgresFixture serves the suite's runs on Postgres, with pgvector and without.
func postgresFixture(t *testing.T) *fixture {
	dsn := services.SuiteDSN(t)
	if dsn == "" {
		t.Skip("this runs with " + services.SuiteVariable + ", as in make test-full")
	}
	return fixtureOn(t, dsn)
}

// scattering gives each text a vector of its own.
type scattering struct {
	dimensions int
	passages   atomic.Int32
}

func (*scattering) Info() llm.Info { return llm.Info{} }
func (*scattering) Space() string  { return "scattered" }

func (s *scattering) Embed(_ context.Context, purpose llm.Purpose, texts []string) (e llm.Embeddings, err error) {
	for _, text := range texts {
		random, vector := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(text))), 1)), make([]float32, s.dimensions)
		for i := range vector {
			vector[i] = float32(random.NormFloat64())
		}
		e.Vectors = append(e.Vectors, vector)
		if purpose == llm.ForPassage {
			s.passages.Add(1)
		}
	}
	return e, nil
}

func (f *fixture) say(texts ...string) {
	require.NoError(f.t, f.DB.Update(func(tx *store.Tx) error {
		id, err := tx.OpenConversation("agent:main:main", "api:owner")
		for i := 0; i < len(texts) && err == nil; i++ {
			_, err = tx.Append(id, "", llm.Message{Role: llm.User, Text: texts[i]})
		}
		return err
	}))
}

func TestPostgresScoresAsSQLiteDoes(t *testing.T) {
	f, lite := postgresFixture(t), fixtureOn(t, filepath.Join(t.TempDir(), "chela.db"))
	lite.scope = f.scope
	// With so many, every passage is a candidate. FTS5 picks among more by a formula of its own.
	f.Ranking.MaxResults, lite.Ranking.MaxResults = maxResults, maxResults
	random := rand.New(rand.NewPCG(1, 1))
	words := func(n int) (text string) {
		for range n {
			text += fmt.Sprintf("w%d ", random.IntN(1+random.IntN(200)))
		}
		return text
	}
	long := strings.Repeat("я", 300)
	f.write("memory/odd.md", "w1 nul\x00 it's a \\ back:* & slash "+long)
	for _, dimensions := range []int{0, 8, 12} {
		for i := range 100 {
			// Some chunks are new, some have changed, and some have only moved.
			if name := fmt.Sprintf("memory/%d.md", i); dimensions == 0 || i%3 == 0 {
				f.write(name, words(5+i))
			} else if i%3 == 1 {
				f.write(name, "# "+words(2)+"\n# kept\n"+f.content(f.path(name)))
			}
		}
		if dimensions > 0 {
			f.Embedder, lite.Embedder = &scattering{dimensions: dimensions}, &scattering{dimensions: dimensions}
		}
		for i := range 12 {
			query := words(1 + i%4)
			if i == 11 {
				query = long + " nul it's \\ back:* &"
			}
			want, got := lite.search(query), f.search(query)
			require.True(t, len(want.Hits) > 0 || i%4 == 0, "only a single word may be in no note")
			require.Len(t, got.Hits, len(want.Hits), query)
			for j := range want.Hits {
				require.InDelta(t, want.Hits[j].Score, got.Hits[j].Score, 1e-5, query)
				got.Hits[j].Score = want.Hits[j].Score
			}
			require.Equal(t, want, got, query)
		}
		want, err := lite.Status(t.Context(), lite.scope)
		require.NoError(t, err)
		got, err := f.Status(t.Context(), f.scope)
		require.NoError(t, err)
		require.Equal(t, want.Size, got.Size)
	}
	require.NoDirExists(t, filepath.Join(f.Dir, "index"))
	var mayCreate, exists bool
	f.sql(`SELECT current_setting('is_superuser')::boolean, EXISTS (SELECT FROM pg_extension WHERE extname = 'vector')`, &mayCreate, &exists)
	require.Equal(t, mayCreate, exists, "pgvector")
}

func TestNodesThatIndexAtOnceStoreEachPassageOnce(t *testing.T) {
	first := postgresFixture(t)
	nodes := []*fixture{first, fixtureOn(t, first.database), fixtureOn(t, first.database)}
	for round := range 5 {
		first.say(fmt.Sprint("zeppelin ", round), "filler")
		var all sync.WaitGroup
		for _, f := range nodes {
			f.write("MEMORY.md", fmt.Sprint("kite ", round))
			all.Go(func() {
				results, err := f.Search(t.Context(), f.scope, Query{Text: "zeppelin kite"}, time.Now())
				assert.NoError(t, err)
				assert.Len(t, results.Hits, round+2)
			})
		}
		all.Wait()
	}
	embedder := &scattering{dimensions: 8}
	for _, f := range nodes {
		f.Embedder = embedder
		status, err := f.Reindex(t.Context(), f.scope, false)
		require.NoError(t, err)
		require.Equal(t, index.Size{Documents: 2, Chunks: 11, Embedded: 11}, status.Size)
	}
	require.EqualValues(t, 11, embedder.passages.Load(), "what one node has embedded serves all")
}

func TestANodeCannotIndexAConversationThatWasWipedMeanwhile(t *testing.T) {
	slow := postgresFixture(t)
	other := fixtureOn(t, slow.database)
	slow.say("my zeppelin")
	rounds := 0
	require.NoError(t, slow.indexes().With(slow.scope.name(), func(x *index.Index) error {
		u := &update{open: &open{Memory: slow.Memory, index: x}}
		require.NoError(t, u.conversations(t.Context(), slow.scope))
		rounds++
		if rounds == 1 {
			require.Len(t, u.changes, 1)
			other.sql(`DELETE FROM sessions`)
			require.NoError(t, other.Prune(t.Context(), "main"))
		}
		return x.Apply(u.changes)
	}))
	require.Empty(t, slow.stored(slow.scope))
}

func TestAScopeFindsNothingOfAnother(t *testing.T) {
	f := newFixture(t)
	f.Embedder = &scattering{dimensions: 1}
	f.write("MEMORY.md", "my zeppelin")
	own := f.search("zeppelin")
	require.Len(t, own.Hits, 1)
	mine := f.scope
	f.scope.Holder, f.scope.Dir = "another", t.TempDir()
	require.Empty(t, f.paths("my zeppelin"))
	f.write("MEMORY.md", strings.Repeat("# their\nzeppelin\n", 50))
	for _, hit := range f.search("my zeppelin").Hits {
		require.Equal(t, "# their\nzeppelin", hit.Text)
	}
	f.scope = mine
	require.Equal(t, own, f.search("zeppelin"), "not even the scores change")
}
