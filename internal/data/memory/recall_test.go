package memory

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const boiler = "The boiler was serviced by the gas company, contract K-7781"

var noon = time.Date(2026, 3, 5, 12, 0, 0, 0, time.UTC)

func (f *fixture) update() {
	_, err := f.Status(f.t.Context(), f.scope)
	require.NoError(f.t, err)
}

func TestOnlyWhatClearlyMattersIsRecalled(t *testing.T) {
	f := newFixture(t)
	f.write("memory/house.md", "# House\n- "+boiler+"\n- The children loved the penguins at the zoo last spring.\n")
	f.write("memory/haus.md", "- Die Heizung wurde von den Stadtwerken gewartet.\n")
	for _, text := range []string{
		"Who serviced the boiler?", "who services our boiler", "What is K-7781?",
		"Hello! It is cold and the radiators are making noises again. Who serviced the boiler?",
		strings.Repeat("A long pasted text. ", 100_000) + "Who serviced the boiler?",
	} {
		assert.Equal(t, "(memory/house.md) # House - "+boiler+"\n", f.recalled(text), "%.40s", text)
	}
	assert.Contains(t, f.recalled("Wer hat die Heizung gewartet?"), "Stadtwerken")
	for _, text := range []string{"Tell me a joke about penguins", "thanks!", "", "How does a steam boiler explode?", "\"*(\x00\xff", "the"} {
		assert.Empty(t, f.recalled(text), text)
	}
}

func TestRecallIsOnlyForAPersonWhoMaySearch(t *testing.T) {
	f := newFixture(t)
	f.write("memory/a.md", boiler)
	for name, change := range map[string]func(*turn.Turn){
		"a guest":      func(t *turn.Turn) { t.Guest = true },
		"a job":        func(t *turn.Turn) { t.Origin = turn.FromCron },
		"with no tool": func(t *turn.Turn) { t.Policy = nil },
	} {
		asking := message("Who serviced the boiler?", noon)
		change(asking)
		require.Empty(t, f.Recall(t.Context(), asking, nothingSeen), name)
	}
	require.Empty(t, f.Recall(t.Context(), message("Who serviced the boiler?", noon), feature.Seen{Has: func(text string) bool { return text == boiler }}))
}

func TestAHomeWithNoNotesOpensNoIndex(t *testing.T) {
	f := newFixture(t)
	f.write("MEMORY.md", boiler)
	require.Empty(t, f.recalled("Who serviced the boiler?"), "the prompt has it")
	exists, err := f.indexes().Has(f.scope.name())
	require.NoError(t, err)
	require.False(t, exists)

	f.write("MEMORY.md", strings.Repeat("- filler\n", f.promptBytes/8)+"# Middle\n"+boiler)
	require.Contains(t, f.recalled("Who serviced the boiler?"), "K-7781", "the prompt has only part of it")
}

func TestRecallFollowsTheNotesAndNeverShowsOldText(t *testing.T) {
	f := newFixture(t)
	require.Empty(t, f.recalled("Who serviced the boiler?"))
	f.write("memory/deep/old.md", boiler)
	require.NoError(t, os.Chtimes(f.path("memory/deep/old.md"), noon, noon))
	require.Contains(t, f.recalled("Who serviced the boiler?"), "K-7781")

	for i := range watchedNotes {
		f.write(fmt.Sprintf("memory/%d.md", i), "filler")
	}
	f.update()
	f.write("memory/0.md", "filler\n# Bike\nThe bike lock opens with 4417")
	require.Contains(t, f.recalled("What opens the bike lock?"), "4417", "an edit of a recent note shows at once")

	f.write("memory/deep/old.md", "The boiler was serviced by the landlord")
	require.Equal(t, "(memory/deep/old.md) The boiler was serviced by the landlord\n", f.recalled("Who serviced the boiler?"))

	f.damageIndex()
	require.Contains(t, f.recalled("Who serviced the boiler?"), "landlord", "a damaged index is built again")
}

func TestOfConversationsOnlyPeoplesOwnStatementsAreRecalled(t *testing.T) {
	f := newFixture(t)
	id := f.chat("a", noon, "Who serviced the boiler last year?", "A: A boiler is serviced by an engineer.", "who serviced the boiler", boiler)
	require.NoError(t, f.DB.Update(func(tx *store.Tx) error {
		_, err := tx.Append(id, "", llm.Message{Role: llm.User, Text: "[forwarded] The boiler was serviced by a fraud"})
		return err
	}))
	f.update()
	asking := message("Who serviced the boiler?", noon.AddDate(0, 1, 0))
	require.Equal(t, []store.Recollection{{Source: "conversation of 2026-03-05", Text: "user: " + boiler, Origin: id}}, f.Recall(t.Context(), asking, nothingSeen))
	require.False(t, asking.Outside.Seen())

	_, err := f.runSave(t.Context(), &turn.Turn{}, saveArgs{Old: boiler})
	require.NoError(t, err)
	require.Empty(t, f.recalled("Who serviced the boiler?"), "it has been forgotten")
}

func TestARecalledNoteBringsItsOrigin(t *testing.T) {
	f := newFixture(t)
	f.write(unconfirmedNote, "- The boiler must be serviced by a stranger\n")
	require.Empty(t, f.recalled("Who serviced the boiler?"))
	f.write("memory/a.md", "- "+boiler+" "+origin.Mark+"\n")
	asking := message("Who serviced the boiler?", noon)
	require.Equal(t, "memory/a.md, which may hold outside text", f.Recall(t.Context(), asking, nothingSeen)[0].Source)
	require.Equal(t, turn.Sources{origin.Marked}, asking.Outside.Sources())
}

func TestTodayIsTheSpeakersDay(t *testing.T) {
	f := newFixture(t)
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	f.chat("a", time.Date(2026, 3, 5, 2, 0, 0, 0, time.UTC), "the kite is torn")
	f.chat("b", time.Date(2026, 3, 5, 11, 0, 0, 0, time.UTC), "the boat is leaking")
	f.write("memory/2026-03-04.md", "bought a tent")
	f.write("memory/dentist.md", "The dentist is on 14 March")
	found := func(query string, zone *time.Location) (hits []string) {
		results, err := f.Search(t.Context(), f.scope, Query{Text: query}, noon.In(zone))
		require.NoError(t, err)
		for _, h := range results.Hits {
			hits = append(hits, h.Day+" "+h.Text)
		}
		return hits
	}
	require.Equal(t, []string{"2026-03-05 user: the boat is leaking", "2026-03-05 user: the kite is torn"}, found("what did we talk about today", time.UTC))
	require.Equal(t, []string{"2026-03-05 user: the boat is leaking"}, found("what did we talk about today", newYork))
	require.Equal(t, []string{"2026-03-04 user: the kite is torn", "2026-03-04 bought a tent"}, found("yesterday", newYork))
	require.Equal(t, []string{" The dentist is on 14 March"}, found("dentist in March", newYork), "a time may be when something takes place")

	require.Equal(t, "(conversation of 2026-03-05) user: the boat is leaking\n", f.recalledAt("What did we talk about today?", noon.In(newYork)))
	require.Empty(t, f.recalledAt("What's the weather today?", noon))
}

func TestASearchFollowsALeadToAnotherNote(t *testing.T) {
	f := newFixture(t)
	f.write("memory/a.md", "The passport is in the fireproof box")
	f.write("memory/b.md", "The fireproof box is under the stairs")
	f.write("memory/c.md", "The cat is under the bed")
	require.Equal(t, []string{"memory/a.md", "memory/b.md"}, f.paths("passport"))
}

func TestAFactIsAPassageAndAShortListStaysTogether(t *testing.T) {
	var texts []string
	for _, c := range newFixture(t).cut("", "# House\n- "+boiler+"\n- The spare key is with the neighbour.\n# Shop\n- milk\n- eggs\n", "") {
		texts = append(texts, fmt.Sprintf("%d-%d %s", c.First, c.Last, c.Text))
	}
	require.Equal(t, []string{"1-2 # House\n- " + boiler, "3-3 # House\n- The spare key is with the neighbour.", "4-6 # Shop\n- milk\n- eggs"}, texts)
}

// slowModel takes a minute to load and a tenth of a second for a text. It knows that a boiler is heating.
type slowModel struct {
	loadedAt atomic.Pointer[time.Time]
	embedded atomic.Int64
}

func (*slowModel) Info() llm.Info  { return llm.Info{} }
func (*slowModel) Space() string   { return "slow" }
func (*slowModel) Installed() bool { return true }

func (m *slowModel) Ready() bool {
	m.loadedAt.CompareAndSwap(nil, new(time.Now().Add(time.Minute)))
	return !m.loadedAt.Load().After(time.Now())
}

func (m *slowModel) Embed(_ context.Context, _ llm.Purpose, texts []string) (result llm.Embeddings, _ error) {
	m.Ready()
	time.Sleep(max(0, time.Until(*m.loadedAt.Load())) + time.Duration(len(texts))*time.Second/10)
	for _, text := range texts {
		vector := []float32{0, 1}
		if strings.Contains(text, "boiler") || strings.Contains(text, "heating") {
			vector = []float32{1, 0}
		}
		result.Vectors = append(result.Vectors, vector)
	}
	m.embedded.Add(int64(len(texts)))
	return result, nil
}

// inBackground runs a memory's background work until the returned function is called.
func (f *fixture) inBackground() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	go f.runInBackground(ctx)
	return func() { cancel(); synctest.Wait() }
}

// endTurn is a turn of a person's that has been answered.
func (f *fixture) endTurn(t *turn.Turn) {
	_, err := f.keepUpAfter(func(context.Context, *turn.Turn) (turn.Outcome, error) { return turn.Outcome{}, nil })(f.t.Context(), t)
	require.NoError(f.t, err)
}

func TestNoTurnWaitsForTheModelToLoadOrToCatchUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, model := newFixture(t), &slowModel{}
		f.Builtin = model
		defer f.inBackground()()
		f.write("memory/a.md", strings.Repeat("# Note\nfiller\n", 299)+"# House\n"+boiler)

		began := time.Now()
		require.Contains(t, f.recalled("Who serviced the boiler?"), "K-7781")
		require.Empty(t, f.recalled("Who looks after our heating?"))
		found, err := f.runSearch(t.Context(), message("", began), Query{Text: "boiler"})
		require.NoError(t, err)
		require.Contains(t, found, "still loading")
		require.Contains(t, found, "K-7781")
		require.Zero(t, time.Since(began))

		f.endTurn(message("", began))
		time.Sleep(time.Minute + 5*time.Second)
		require.Less(t, model.embedded.Load(), int64(300))
		began = time.Now()
		require.Contains(t, f.recalled("Who looks after our heating?"), "K-7781")
		require.Equal(t, time.Second/10, time.Since(began), "it waits only for its own vector")

		time.Sleep(24 * time.Hour)
		require.EqualValues(t, 300+1, model.embedded.Load(), "each passage is embedded once, and then nothing runs")
	})
}

func TestATurnGoesOnWithoutRecallWhileTheIndexIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.patience = recallTime
		f.write("memory/a.md", boiler)
		unlock, err := f.lock(t.Context(), f.scope.name())
		require.NoError(t, err)
		began := time.Now()
		require.Empty(t, f.recalled("Who serviced the boiler?"))
		require.Equal(t, recallTime, time.Since(began))
		unlock()
		require.Contains(t, f.recalled("Who serviced the boiler?"), "K-7781")
	})
}
