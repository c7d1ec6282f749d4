package memory

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/turn"
)

func allowed() *turn.Turn { return &turn.Turn{Policy: func(string) error { return nil }} }

func (f *fixture) save(args saveArgs) error {
	_, err := f.runSave(f.t.Context(), allowed(), args)
	return err
}

func TestParallelSavesAndCorrectionsLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.write(f.todaysNote(allowed()), "old text")
		want := []string{"old text"}
		var all sync.WaitGroup
		for i := range 8 {
			want = append(want, fmt.Sprintf("- right %d.", i))
			all.Go(func() {
				assert.NoError(t, f.save(saveArgs{Text: fmt.Sprintf("wrong %d.", i)}))
				assert.NoError(t, f.save(saveArgs{Old: fmt.Sprintf("wrong %d.", i), Text: fmt.Sprintf("right %d.", i)}))
			})
		}
		all.Wait()
		require.ElementsMatch(t, want, strings.Split(strings.TrimSpace(f.content(f.path(f.todaysNote(allowed())))), "\n"))
	})
}

func TestForgettingLeavesTheIndexAndKeepsACopy(t *testing.T) {
	f := newFixture(t)
	const before = "- likes tea\n- owns a zeppelin\n- likes rain\n"
	f.write("MEMORY.md", before)
	require.Len(t, f.paths("zeppelin"), 1)
	require.ErrorContains(t, f.save(saveArgs{Old: "likes"}), "occurs 2 times")
	require.ErrorContains(t, f.save(saveArgs{Old: "absent"}), "in no note")
	require.ErrorContains(t, f.save(saveArgs{}), "give text")

	require.NoError(t, f.save(saveArgs{Old: "owns a zeppelin"}))
	require.Equal(t, "- likes tea\n- likes rain\n", f.content(f.path("MEMORY.md")))
	require.NotContains(t, f.stored(f.scope), "zeppelin")
	copies := func() []string {
		paths, _ := filepath.Glob(filepath.Join(f.Dir, "copies/*/*/MEMORY.md/*"))
		return paths
	}
	require.Equal(t, before, f.content(copies()[0]))

	for range keptCopies + 1 {
		require.NoError(t, f.save(saveArgs{Old: "- likes tea", Text: "- likes tea!"}))
	}
	require.Len(t, copies(), keptCopies)
	require.Equal(t, "- likes tea"+strings.Repeat("!", keptCopies)+"\n- likes rain\n", f.content(copies()[keptCopies-1]))

	f.write("memory/a.md", "likes rain")
	require.ErrorContains(t, f.save(saveArgs{Old: "likes rain"}), "MEMORY.md, memory/a.md")
}

func TestACorrectionShowsTheLineThatResults(t *testing.T) {
	f := newFixture(t)
	f.write("MEMORY.md", "- The user lives in Berlin, with a cat.\n- likes tea\n")
	result, err := f.runSave(t.Context(), allowed(), saveArgs{Old: "Berlin", Text: "The user lives in Ghent"})
	require.NoError(t, err)
	require.Contains(t, result, "The line now reads:\n- The user lives in The user lives in Ghent, with a cat.\n")
	result, err = f.runSave(t.Context(), allowed(), saveArgs{Old: "likes tea"})
	require.NoError(t, err)
	require.Contains(t, result, "The line is gone.")
}
