package memory

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/backend"
)

func TestNodesWithADiskEachShareNotesAndTheirCopies(t *testing.T) {
	const group = "agent:main:telegram:group:1"
	nodes := []*fixture{newFixture(t), newFixture(t), newFixture(t)}
	for _, f := range nodes {
		f.DB = nodes[0].DB
		f.Checkouts, f.scope = &backend.Checkouts{DB: f.DB, Log: f.Log, Home: f.Dir}, f.sessionScope(group)
	}
	var all sync.WaitGroup
	var want []string
	for i := range keptCopies + 1 {
		want = append(want, fmt.Sprintf("- right %d.", i))
		all.Go(func() {
			assert.NoError(t, nodes[i%3].save(saveArgs{Path: longTermNote, Text: fmt.Sprintf("wrong %d.", i)}))
			assert.NoError(t, nodes[(i+1)%3].save(saveArgs{Old: fmt.Sprintf("wrong %d.", i), Text: fmt.Sprintf("right %d.", i)}))
		})
	}
	all.Wait()
	copies := func(f *fixture) []string {
		require.NoError(t, f.Checkouts.Sync(f.copiesDir(f.scope)))
		paths, _ := filepath.Glob(filepath.Join(f.copiesDir(f.scope), longTermNote, "*"))
		return paths
	}
	for _, f := range nodes {
		text, err := f.Note(f.scope, longTermNote)
		require.NoError(t, err)
		require.ElementsMatch(t, want, strings.Split(strings.TrimSpace(text), "\n"))
		require.Empty(t, f.paths("wrong"))
		require.Len(t, copies(f), keptCopies)
		require.Empty(t, f.Checkouts.Problems())
	}
	require.NoError(t, nodes[0].DropSession(t.Context(), group))
	for _, f := range nodes {
		require.Empty(t, f.paths("right"))
		require.NoFileExists(t, f.path(longTermNote))
		require.Empty(t, copies(f))
	}
}
