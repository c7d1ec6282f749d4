package memory

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/memory/builtin"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/localmodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

func init() { reexec.Dispatch() }

// loadShortSet fills the memory from testdata/recall.txt. A question's evidence is its note's path.
func (f *fixture) loadShortSet() (questions []question) {
	set, err := textfile.Read("testdata/recall.txt")
	require.NoError(f.t, err)
	_, body, _ := strings.Cut(set, "\n\n")
	notes, path := 0, ""
	for line := range strings.Lines(body) {
		if title, text, isNote := strings.Cut(line, " | "); isNote {
			notes++
			path = fmt.Sprintf("memory/%d.md", notes)
			f.write(path, "# "+title+"\n"+text)
		} else {
			questions = append(questions, question{kind: line[:1], text: line[2:], evidence: []string{path}})
		}
	}
	return questions
}

// amongFive counts the questions whose note is among the first five results.
func (f *fixture) amongFive(t *testing.T, questions []question, vectorWeight, textWeight float64) int {
	f.Ranking.VectorWeight, f.Ranking.TextWeight = vectorWeight, textWeight
	found := newTally()
	for _, q := range questions {
		results, err := f.Search(t.Context(), f.scope, Query{Text: q.text, MaxResults: 5}, time.Now())
		require.NoError(t, err)
		require.Empty(t, results.Degraded)
		found.add(q, slices.ContainsFunc(results.Hits, func(h Hit) bool { return h.Path == q.evidence[0] }))
	}
	t.Logf("vectors %v, words %v: %s", vectorWeight, textWeight, found)
	return found.found["all"]
}

func (f *fixture) embedAll() {
	status, err := f.Reindex(f.t.Context(), f.scope, false)
	require.NoError(f.t, err)
	require.Equal(f.t, status.Chunks, status.Embedded, status.Problems)
}

// useRealModel runs the built-in model in a child, as the gateway does.
func (f *fixture) useRealModel() {
	files := builtin.FilesOf(setting.Host{}, "")
	files.Dir = need.RecallModel(f.t)
	model := builtin.New(files, time.Hour)
	f.t.Cleanup(func() { require.NoError(f.t, model.Close()) })
	f.Builtin = remembering{model, map[string][]float32{}}
	f.embedAll()
}

// remembering embeds a passage once, however many copies of it there are.
type remembering struct {
	Builtin
	passages map[string][]float32
}

func (r remembering) Embed(ctx context.Context, purpose llm.Purpose, texts []string) (all llm.Embeddings, err error) {
	for _, text := range texts {
		if purpose == llm.ForQuery || r.passages[text] == nil {
			one, err := r.Builtin.Embed(ctx, purpose, []string{text})
			if err != nil {
				return all, err
			}
			r.passages[text] = one.Vectors[0]
		}
		all.Vectors = append(all.Vectors, r.passages[text])
	}
	return all, nil
}

func TestHybridSearchRecallsNoLessThanEitherOfItsParts(t *testing.T) {
	url := localmodel.StartEmbedder(t)
	for name, base := range map[string]string{"ollama": url, "openai": url + "/v1"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			questions := f.loadShortSet()
			keyword := f.amongFive(t, questions, 0, 1)

			registry := &provider.Registry{
				Providers: map[string]provider.Provider{name: {BaseURL: base}},
				Getenv:    func(string) string { return "" }, HTTP: http.DefaultClient, Log: f.Log, Redact: f.Secrets.Redact,
			}
			var err error
			f.Embedder, err = registry.Embedder(name + "/" + localmodel.Embedder)
			require.NoError(t, err)
			f.embedAll()

			vector, hybrid := f.amongFive(t, questions, 1, 0), f.amongFive(t, questions, 0.7, 0.3)
			require.Greater(t, vector, len(questions)/2, "the model does not work")
			require.GreaterOrEqual(t, hybrid, max(keyword, vector))
		})
	}
}

func TestMeasureTheShortSetWithTheBuiltinModel(t *testing.T) {
	f := newFixture(t)
	questions := f.loadShortSet()
	f.useRealModel()
	f.amongFive(t, questions, 0, 1)
	require.GreaterOrEqual(t, f.amongFive(t, questions, 0.7, 0.3), 75)
}

// recallHardSet counts the questions that are answered unasked, and the messages of the kind
// "none" to which nothing is added.
func (f *fixture) recallHardSet(t *testing.T, questions []question, now time.Time) tally {
	right := newTally()
	for _, q := range questions {
		recalled := f.recalledAt(q.text, now)
		right.add(q, q.isAnsweredBy(recalled) && (recalled == "") == (q.kind == "none"))
	}
	t.Logf("unasked: %s", right)
	return right
}

func TestMeasureTheHardSetByKeywords(t *testing.T) {
	if need.Racing() {
		t.Skip("this is slow with the race detector, and runs in make test-full")
	}
	f := newFixture(t)
	questions, now := f.loadHardSet()
	short, _ := f.searchHardSet(t, questions, now)
	require.GreaterOrEqual(t, short.found["all"], 44)
	unasked := f.recallHardSet(t, questions, now)
	require.GreaterOrEqual(t, unasked.found["all"], 18)
	require.GreaterOrEqual(t, unasked.found["none"], 30)
}

func TestMeasureTheHardSetWithTheBuiltinModel(t *testing.T) {
	f := newFixture(t)
	questions, now := f.loadHardSet()
	f.useRealModel()
	short, _ := f.searchHardSet(t, questions, now)
	require.GreaterOrEqual(t, short.found["all"], 65)
	unasked := f.recallHardSet(t, questions, now)
	require.GreaterOrEqual(t, unasked.found["all"], 40)
	require.GreaterOrEqual(t, unasked.found["none"], 28)
}
