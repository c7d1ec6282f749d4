package memory

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/localmodel"
)

func TestHybridSearchRecallsNoLessThanEitherOfItsParts(t *testing.T) {
	url := localmodel.StartEmbedder(t)
	set, err := textfile.Read("testdata/recall.txt")
	require.NoError(t, err)
	for name, base := range map[string]string{"ollama": url, "openai": url + "/v1"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			type question struct{ kind, text, path string }
			var questions []question
			notes, path, asked := 0, "", map[string]int{}
			_, body, _ := strings.Cut(set, "\n\n")
			for line := range strings.Lines(body) {
				if title, text, isNote := strings.Cut(line, " | "); isNote {
					notes++
					path = fmt.Sprintf("memory/%d.md", notes)
					f.write(path, "# "+title+"\n"+text)
				} else {
					questions = append(questions, question{line[:1], line[2:], path})
					asked[line[:1]]++
				}
			}
			t.Logf("%d notes, %d questions %v", notes, len(questions), asked)
			recall := func(mode string, vectorWeight, textWeight float64) (found int) {
				f.Ranking.VectorWeight, f.Ranking.TextWeight = vectorWeight, textWeight
				byKind := map[string]int{}
				for _, q := range questions {
					results, err := f.Search(t.Context(), f.scope, Query{Text: q.text, MaxResults: 5})
					require.NoError(t, err)
					require.Empty(t, results.Degraded)
					if slices.ContainsFunc(results.Hits, func(h Hit) bool { return h.Path == q.path }) {
						found++
						byKind[q.kind]++
					}
				}
				t.Logf("%s: recall@5 %.3f (%d) %v", mode, float64(found)/float64(len(questions)), found, byKind)
				return found
			}
			keyword := recall("keyword", 0, 1)

			registry := &provider.Registry{
				Providers: map[string]provider.Provider{name: {BaseURL: base}},
				Getenv:    func(string) string { return "" }, HTTP: http.DefaultClient, Log: f.Log, Redact: f.Secrets.Redact,
			}
			f.Embedder, err = registry.Embedder(name + "/" + localmodel.Embedder)
			require.NoError(t, err)
			status, err := f.Reindex(t.Context(), f.scope, false)
			require.NoError(t, err)
			require.Equal(t, notes, status.Embedded, status.Problems)

			vector, hybrid := recall("vector", 1, 0), recall("hybrid", 0.7, 0.3)
			require.Greater(t, vector, len(questions)/2, "the model does not work")
			require.GreaterOrEqual(t, hybrid, max(keyword, vector))
		})
	}
}
