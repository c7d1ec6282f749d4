package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/fakesearch"
)

// searching runs a gateway whose search services are all the fake.
func searching(t *testing.T, settings string, test func(*testing.T, *apptest.Chela, *fakesearch.Server)) {
	const at = `baseUrl: "http://127.0.0.1:9100/`
	apptest.Run(t, `tools: {web: {search: {`+at+`brave", tavily: {`+at+`tavily"}, grok: {`+at+`grok"}, duckduckgo: {`+at+`duckduckgo/"}, `+settings+`}}}`,
		func(t *testing.T, c *apptest.Chela) {
			fake := &fakesearch.Server{}
			defer c.Net.Serve("127.0.0.1:9100", fake)()
			test(t, c, fake)
		})
}

func setEnv(c *apptest.Chela, variables ...string) {
	c.Env = append(c.Env, variables...)
	c.Restart()
}

func TestEveryServiceTakesEveryFilter(t *testing.T) {
	const (
		link       = "\nhttp://news.test/crabs?id=1&x=2"
		hit        = "1. Crabs & claws" + link + "\nFrom "
		perplexity = `provider: "perplexity", perplexity: {baseUrl: "http://127.0.0.1:9100/perplexity", apiKey: "` + fakesearch.Key + `"`
	)
	for settings, want := range map[string]string{
		``:                                hit + "brave.",
		`provider: "tavily"`:              hit + "tavily.",
		`provider: "searxng"`:             hit + "searxng.",
		`provider: "duckduckgo"`:          hit + "duckduckgo.",
		perplexity + `}`:                  hit + "perplexity.",
		perplexity + `, model: "sonar" }`: "From sonar.[1]\n\n1. Crabs & claws" + link,
		`provider: "grok"`:                "From grok. You asked about http: //thief.test/x.\n\n1. news.test" + link,
	} {
		t.Run("", func(t *testing.T) {
			searching(t, settings, func(t *testing.T, c *apptest.Chela, fake *fakesearch.Server) {
				setEnv(c, "BRAVE_API_KEY="+fakesearch.Key, "TAVILY_API_KEY="+fakesearch.Key, "XAI_API_KEY="+fakesearch.Key, "SEARXNG_BASE_URL=http://127.0.0.1:9100/searxng")
				for _, filters := range []string{``, `,"freshness":"pw","country":"de","search_lang":"de","ui_lang":"de-DE"`, `,"freshness":"2026-01-31to2026-02-01"`} {
					require.Equal(t, want, call(c, "web_search", `{"query":"\"crabs\" &count=99 螃蟹","count":1`+filters+`}`))
				}
				require.Len(t, fake.Asked(), 3)
			})
		})
	}
}

func TestTheFirstServiceThatWorksAnswers(t *testing.T) {
	searching(t, ``, func(t *testing.T, c *apptest.Chela, fake *fakesearch.Server) {
		setEnv(c, "BRAVE_API_KEY=a-revoked-key", "TAVILY_API_KEY="+fakesearch.Key)
		fake.Down = map[string]int{"tavily": http.StatusTooManyRequests}
		require.Contains(t, call(c, "web_search", `{"query":"crabs"}`), "From duckduckgo.")
		require.Contains(t, call(c, "web_search", `{"query":"crabs"}`), "From duckduckgo.")
		require.Equal(t, []string{"brave", "tavily", "duckduckgo"}, fake.Asked(), "the repeat is free")

		c.Pass(16 * time.Minute)
		fake.Down["duckduckgo"] = http.StatusAccepted
		failed := call(c, "web_search", `{"query":"crabs"}`)
		require.Regexp(t, `(?s)brave: it answered 401.*check BRAVE_API_KEY.*tavily: it answered 429.*duckduckgo: it wants proof of a human`, failed)
		require.NotContains(t, failed+c.Log(), "a-revoked-key")
		require.Contains(t, call(c, "web_search", `{"query":"crabs","freshness":"soon"}`), "freshness must be day, week")
	})
}

func TestWithoutFallbackNoOtherServiceSeesTheQuery(t *testing.T) {
	searching(t, `provider: "tavily", fallback: false`, func(t *testing.T, c *apptest.Chela, fake *fakesearch.Server) {
		require.Contains(t, c.Log(), "set TAVILY_API_KEY")
		require.Contains(t, call(c, "web_search", `{"query":"crabs"}`), "no search service worked")
		require.Empty(t, fake.Asked())
	})
}

func TestAMemberSearchesAndReadsAResultWithoutAsking(t *testing.T) {
	searching(t, ``, func(t *testing.T, c *apptest.Chela, _ *fakesearch.Server) {
		defer c.Net.Site("news", serving("text/plain", "Crabs walk sideways."))()
		c.Model.Script(fakemodel.Call("web_search", `{"query":"crabs"}`), fetching("http://news.test/crabs?id=1&x=2"))
		require.Equal(t, "result: Crabs walk sideways.", c.Chat(apptest.Member, "How do crabs walk?"))
	})
}
