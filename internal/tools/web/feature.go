package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/tools/web/search"
)

// Feature returns those of web_fetch and web_search that are enabled.
func Feature(env *feature.Env, c Config, guard *netguard.Guard, found Found) (f feature.Feature) {
	if fetch := c.Fetch; fetch.Enabled {
		fetcher := NewFetcher(FetchOptions{
			Guard: guard, Found: found, UserAgent: fetch.UserAgent, Readability: fetch.Readability,
			MaxChars: fetch.MaxChars, MaxResultBytes: env.MaxResultBytes, MaxResponseBytes: fetch.MaxResponseBytes, MaxRedirects: fetch.MaxRedirects,
			Timeout: time.Duration(fetch.TimeoutSeconds) * time.Second, CacheLife: time.Duration(fetch.CacheTTLMinutes) * time.Minute,
		})
		f.Tools, f.Close = append(f.Tools, fetcher.Tool()), func(context.Context) { fetcher.Close() }
	}
	if s := c.Search; s.Enabled {
		accounts, problems := s.accounts(env)
		f.Problems = func() []string { return problems }
		f.Tools = append(f.Tools, SearchTool(SearchOptions{
			Client: search.NewClient(env.HTTP.Transport, time.Duration(s.TimeoutSeconds)*time.Second), Accounts: accounts, Log: env.Log,
			Count: s.MaxResults, CacheLife: time.Duration(s.CacheTTLMinutes) * time.Minute,
		}))
	}
	return f
}

// accounts returns the search services that are set up, in the order in which they are asked.
func (c SearchConfig) accounts(env *feature.Env) (accounts []search.Account, problems []string) {
	account := func(name string, s SearchService, model, variable string) search.Account {
		key := cmp.Or(string(s.APIKey), env.Vars.Get(variable))
		env.Secrets.Add(key)
		return search.Account{Service: name, BaseURL: s.BaseURL, Key: key, Model: model}
	}
	// Grok is last, since its key is often there for chat, and it costs the most.
	accounts = slices.DeleteFunc([]search.Account{
		account("brave", c.SearchService, "", "BRAVE_API_KEY"),
		account("tavily", c.Tavily, "", "TAVILY_API_KEY"),
		account("perplexity", c.Perplexity.SearchService, c.Perplexity.Model, "PERPLEXITY_API_KEY"),
		{Service: "searxng", BaseURL: cmp.Or(c.SearXNG.BaseURL, env.Vars.Get("SEARXNG_BASE_URL"))},
		{Service: "duckduckgo", BaseURL: c.DuckDuckGo.BaseURL},
		account("grok", c.Grok.SearchService, c.Grok.Model, "XAI_API_KEY"),
	}, func(account search.Account) bool {
		lack := account.Lacks()
		if lack != "" && account.Service == c.Provider {
			problems = append(problems, fmt.Sprintf("tools.web.search.provider is %s, which is not set up; set %s", c.Provider, lack))
		}
		return lack != "" || !c.Fallback && c.Provider != "" && account.Service != c.Provider
	})
	if i := slices.IndexFunc(accounts, func(account search.Account) bool { return account.Service == c.Provider }); i > 0 {
		accounts = slices.Concat(accounts[i:i+1], accounts[:i], accounts[i+1:])
	}
	if !c.Fallback && len(accounts) > 1 {
		accounts = accounts[:1]
	}
	return accounts, problems
}
