package search

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakesearch"
)

func TestEverySonarNameStillAnswersWithSources(t *testing.T) {
	server := httptest.NewServer(&fakesearch.Server{})
	defer server.Close()
	accounts := []Account{{Service: "perplexity", BaseURL: server.URL + "/openrouter", Key: "sk-or-" + fakesearch.Key}}
	for _, model := range []string{"sonar", "perplexity/sonar", "sonar-pro", "perplexity/sonar-pro", "sonar-reasoning-pro", "sonar-deep-research", "low", "openai/gpt-5.6"} {
		accounts = append(accounts, Account{"perplexity", server.URL + "/perplexity", fakesearch.Key, model})
	}
	for _, account := range accounts {
		answer, err := NewClient(server.Client().Transport, time.Minute).Search(t.Context(), account, Query{Text: "crabs", Period: Period{Last: "week"}})
		require.NoError(t, err, account.Model)
		require.Equal(t, "From sonar.[1]", answer.Summary)
		require.Equal(t, "http://news.test/crabs?id=1&x=2", answer.Hits[0].URL)
	}
}

func TestAFailedRunOfPerplexitysAgentIsAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status":"failed","error":{"message":"The model is overloaded."},"output":[]}`)
	}))
	defer server.Close()
	_, err := NewClient(server.Client().Transport, time.Minute).Search(t.Context(), Account{"perplexity", server.URL, "key", "sonar"}, Query{Text: "crabs"})
	require.ErrorContains(t, err, "The model is overloaded.")
}
