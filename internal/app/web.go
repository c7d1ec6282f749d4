package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/tools/web"
	"github.com/chela-agent/chela/internal/tools/web/search"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) addWeb() error {
	a.addFetch(a.guard())
	a.addSearch()
	return nil
}

// guard returns the dialer for addresses that a model or a page chooses.
func (a *App) guard() *netguard.Guard {
	resolver, _ := a.Network.(netguard.Resolver)
	return &netguard.Guard{Dialer: a.Network, Resolver: resolver, Allowed: convert(a.Config.Tools.Exec.Network.AllowRanges, netguard.AddressRange.Prefix)}
}

func (a *App) addFetch(guard *netguard.Guard) {
	c := a.Config.Tools.Web.Fetch
	if !c.Enabled {
		return
	}
	fetcher := web.NewFetcher(web.FetchOptions{
		Guard: guard, Found: a.found, UserAgent: c.UserAgent, Readability: c.Readability,
		MaxChars: c.MaxChars, MaxResultBytes: a.Config.Tools.MaxResultBytes, MaxResponseBytes: c.MaxResponseBytes, MaxRedirects: c.MaxRedirects,
		Timeout: time.Duration(c.TimeoutSeconds) * time.Second, CacheLife: time.Duration(c.CacheTTLMinutes) * time.Minute,
	})
	a.onClose(func(context.Context) { fetcher.Close() })
	a.tools = append(a.tools, fetcher.Tool())
}

// found reports whether a person, a page or a search gave a conversation an address.
func (a *App) found(t *turn.Turn, address string) (bool, error) {
	var sources []string
	for _, source := range a.tools {
		if source.Untrusted {
			sources = append(sources, source.Name)
		}
	}
	return a.db.Mentioned(t.Claim.Conversation, address, sources)
}

func (a *App) addSearch() {
	c, vars := a.Config.Tools.Web.Search, a.Config.Vars
	if !c.Enabled {
		return
	}
	account := func(name string, s web.SearchService, model, variable string) search.Account {
		key := cmp.Or(string(s.APIKey), vars.Get(variable))
		a.secrets.Add(key)
		return search.Account{Service: name, BaseURL: s.BaseURL, Key: key, Model: model}
	}
	// Grok is last, since its key is often there for chat, and it costs the most.
	accounts := slices.DeleteFunc([]search.Account{
		account("brave", c.SearchService, "", "BRAVE_API_KEY"),
		account("tavily", c.Tavily, "", "TAVILY_API_KEY"),
		account("perplexity", c.Perplexity.SearchService, c.Perplexity.Model, "PERPLEXITY_API_KEY"),
		{Service: "searxng", BaseURL: cmp.Or(c.SearXNG.BaseURL, vars.Get("SEARXNG_BASE_URL"))},
		{Service: "duckduckgo", BaseURL: c.DuckDuckGo.BaseURL},
		account("grok", c.Grok.SearchService, c.Grok.Model, "XAI_API_KEY"),
	}, func(account search.Account) bool {
		lack := account.Lacks()
		if lack != "" && account.Service == c.Provider {
			a.configProblems = append(a.configProblems, fmt.Sprintf("tools.web.search.provider is %s, which is not set up; set %s", c.Provider, lack))
		}
		return lack != "" || !c.Fallback && c.Provider != "" && account.Service != c.Provider
	})
	if i := slices.IndexFunc(accounts, func(account search.Account) bool { return account.Service == c.Provider }); i > 0 {
		accounts = slices.Concat(accounts[i:i+1], accounts[:i], accounts[i+1:])
	}
	if !c.Fallback && len(accounts) > 1 {
		accounts = accounts[:1]
	}
	a.tools = append(a.tools, web.SearchTool(web.SearchOptions{
		Client: search.NewClient(a.http.Transport, time.Duration(c.TimeoutSeconds)*time.Second), Accounts: accounts, Log: a.log,
		Count: c.MaxResults, CacheLife: time.Duration(c.CacheTTLMinutes) * time.Minute,
	}))
}
