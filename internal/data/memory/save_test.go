package memory

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

type answering llm.Message

func (answering) Info() llm.Info { return llm.Info{} }

func (a answering) Generate(context.Context, *llm.Request, func(llm.Delta)) (llm.Message, error) {
	return llm.Message(a), nil
}

func allowed() *turn.Turn { return &turn.Turn{Policy: func(string) error { return nil }} }

func (f *fixture) save(args saveArgs) error {
	_, err := f.runSave(f.t.Context(), allowed(), args)
	return err
}

func TestParallelSavesCorrectionsAndCompactionsLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.write(f.todaysNote(), "old text")
		want := []string{"old text"}
		var all sync.WaitGroup
		for i := range 8 {
			want = append(want, fmt.Sprintf("- right %d.", i), fmt.Sprintf("- extracted %d", i))
			all.Go(func() {
				assert.NoError(t, f.save(saveArgs{Text: fmt.Sprintf("wrong %d.", i)}))
				assert.NoError(t, f.save(saveArgs{Old: fmt.Sprintf("wrong %d.", i), Text: fmt.Sprintf("right %d.", i)}))
			})
			all.Go(func() {
				assert.NoError(t, f.Extract(t.Context(), allowed(), answering{Text: fmt.Sprintf("Here:\n- extracted %d", i)}, "talk"))
			})
		}
		all.Wait()
		require.ElementsMatch(t, want, strings.Split(strings.TrimSpace(f.content(f.path(f.todaysNote()))), "\n"))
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

func TestExtractionKeepsWholeFactsOnceAndOnlyWhereSavingIsAllowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, model := newFixture(t), answering{Text: "- moved to Ghent\n- is allergic to no", Stop: llm.StopLength}
		require.NoError(t, f.Extract(t.Context(), &turn.Turn{}, model, "talk"))
		require.NoError(t, f.Extract(t.Context(), allowed(), answering{Text: "NONE"}, "talk"))
		require.NoFileExists(t, f.path(f.todaysNote()))

		for range 2 {
			require.NoError(t, f.Extract(t.Context(), allowed(), model, "talk"))
		}
		require.Equal(t, "- moved to Ghent\n", f.content(f.path(f.todaysNote())))
		require.NoFileExists(t, f.path("MEMORY.md"))
	})
}
