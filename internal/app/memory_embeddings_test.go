package app_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const embeddingAddress = "127.0.0.1:9010"

func embeddingSettings(provider, path, more string) string {
	return fmt.Sprintf(`agents: {defaults: {memorySearch: {provider: %q, remote: {baseUrl: "http://%s%s", apiKey: %q}, %s}}}`, provider, embeddingAddress, path, fakemodel.Key, more)
}

// petVectors knows that a cat is a pet. The model "swapped" has its axes the other way.
func petVectors(model, text string) []float32 {
	if (strings.Contains(text, "cat") || strings.Contains(text, "pet")) != (model == "swapped") {
		return []float32{1, 0}
	}
	return []float32{0, 1}
}

func withEmbeddings(t *testing.T, settings string, test func(*testing.T, *apptest.Chela, *fakemodel.Embeddings)) {
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		service := &fakemodel.Embeddings{}
		service.Respond(petVectors)
		defer c.Net.Serve(embeddingAddress, service)()
		c.WriteFile("MEMORY.md", "# One\nthe cat\n# Two\nthe boat "+fakemodel.Key)
		test(t, c, service)
	})
}

func recall(c *apptest.Chela, query string) memory.Results {
	return apptest.Call(c, memory.SearchMethod, memory.SearchParams{Query: memory.Query{Text: query}})
}

func TestEmbeddingsFindOtherWordsAndAreAskedForOnce(t *testing.T) {
	for provider, path := range map[string]string{"openai": "/v1", "ollama": "", "gemini": "/v1beta"} {
		t.Run(provider, func(t *testing.T) {
			withEmbeddings(t, embeddingSettings(provider, path, "cache: {maxEntries: 1}"), func(t *testing.T, c *apptest.Chela, service *fakemodel.Embeddings) {
				require.Equal(t, memory.Results{Hits: []memory.Hit{{Path: "MEMORY.md", StartLine: 1, EndLine: 2, Score: 0.7, Text: "# One\nthe cat"}}}, recall(c, "pet"))
				require.ElementsMatch(t, []string{"pet", "# One\nthe cat", "# Two\nthe boat [redacted secret]"}, service.Take())

				c.WriteFile("MEMORY.md", "# Zero\nnew\n"+c.ReadFile("MEMORY.md"))
				require.Equal(t, 3, recall(c, "pet").Hits[0].StartLine)
				recall(c, "boat")
				recall(c, "pet")
				c.Pass(24 * time.Hour)
				require.Equal(t, []string{"# Zero\nnew", "boat", "pet"}, service.Take())
			})
		})
	}
}

func TestKeywordsAnswerWhileEmbeddingsFail(t *testing.T) {
	withEmbeddings(t, embeddingSettings("openai", "/v1", ""), func(t *testing.T, c *apptest.Chela, service *fakemodel.Embeddings) {
		service.Fail(http.StatusTooManyRequests)
		for range 2 {
			results := recall(c, "boat")
			require.Len(t, results.Hits, 1)
			require.Contains(t, results.Degraded, "Too Many Requests")
		}
		require.Len(t, service.Take(), 1, "a failing service is left alone")
		require.Contains(t, useMemory(c, owner, "memory_search", `{"query":"boat"}`), "Degraded")
		require.Contains(t, strings.Join(apptest.Call(c, monitor.StatusMethod, rpc.None{}).Problems, "\n"), "falls back on keywords")

		service.Respond(func(string, string) []float32 { return []float32{0, 0} })
		c.Pass(time.Minute)
		require.Contains(t, recall(c, "boat").Degraded, "one vector for each text")

		service.Respond(petVectors)
		c.Pass(time.Minute)
		results := recall(c, "pet")
		require.Empty(t, results.Degraded)
		require.Len(t, results.Hits, 1)
	})
}

func TestVectorsOfTwoModelsNeverMix(t *testing.T) {
	withEmbeddings(t, embeddingSettings("openai", "/v1", ""), func(t *testing.T, c *apptest.Chela, service *fakemodel.Embeddings) {
		findsTheCat := func(query string) {
			hits := recall(c, query).Hits
			require.Len(t, hits, 1)
			require.Contains(t, hits[0].Text, "the cat")
			require.Len(t, service.Take(), 3, "the query and both passages are embedded anew")
		}
		findsTheCat("pet")
		c.Configure(embeddingSettings("openai", "/v1", `model: "swapped"`))
		c.Restart()
		findsTheCat("pet")
		service.Respond(func(model, text string) []float32 { return append([]float32{0}, petVectors(model, text)...) })
		findsTheCat("pets")
	})
}

func TestASearchEmbedsABoundedShareAndReindexTheRest(t *testing.T) {
	withEmbeddings(t, embeddingSettings("openai", "/v1", ""), func(t *testing.T, c *apptest.Chela, service *fakemodel.Embeddings) {
		c.WriteFile("memory/many.md", strings.Repeat("# Note\ntext\n", 298))
		require.Contains(t, recall(c, "boat").Degraded, "chela memory reindex")
		require.Len(t, service.Take(), 1+256)
		require.Equal(t, 300, apptest.Call(c, memory.ReindexMethod, memory.ReindexParams{}).Embedded)
		require.Len(t, service.Take(), 44)
		apptest.Call(c, memory.ReindexMethod, memory.ReindexParams{Force: true})
		require.Len(t, service.Take(), 300)
	})
}

func TestEmbeddingsCountAgainstTheBudget(t *testing.T) {
	const priced = `, budget: {dailyUsd: 3}, models: {providers: {paid: {baseUrl: "` + apptest.ModelURL + `", models: [{id: "e", cost: {input: 100000, output: 0}}]}}}`
	withEmbeddings(t, embeddingSettings("paid", "/v1", `model: "e"`)+priced, func(t *testing.T, c *apptest.Chela, service *fakemodel.Embeddings) {
		c.WriteFile("MEMORY.md", "cat")
		require.Empty(t, recall(c, "pet").Degraded)
		require.Empty(t, recall(c, "pets").Degraded)
		service.Take()
		results := recall(c, "the cat")
		require.Contains(t, results.Degraded, "budget is used up")
		require.Len(t, results.Hits, 1)
		require.Empty(t, service.Take())
	})
}

func TestAKeyInTheEnvironmentTurnsNoEmbeddingsOn(t *testing.T) {
	withEmbeddings(t, `models: {providers: {openai: {baseUrl: "http://`+embeddingAddress+`/v1"}}}`, func(t *testing.T, c *apptest.Chela, service *fakemodel.Embeddings) {
		c.Env = append(c.Env, "OPENAI_API_KEY="+fakemodel.Key)
		c.Restart()
		require.Len(t, recall(c, "boat").Hits, 1)
		require.Empty(t, service.Take())

		c.Configure(`agents: {defaults: {memorySearch: {provider: "openai", remote: {baseUrl: "http://` + embeddingAddress + `/v1"}}}}`)
		c.Restart()
		require.Contains(t, recall(c, "boat").Degraded, "Unauthorized", "nor does it go to another address")

		c.Configure(`agents: {defaults: {memorySearch: {provider: "gemini"}}}`)
		c.Restart()
		require.Contains(t, recall(c, "boat").Degraded, "GEMINI_API_KEY")
	})
}
