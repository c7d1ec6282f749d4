package models

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/turn"
)

// addLocal adds the provider "local", unless the config has a server by that name. The child
// starts with the first request, so that only those who need a model wait for it.
func (c *Catalog) addLocal() {
	p := c.Config.Providers[localmodel.Provider]
	if p.BaseURL != "" {
		return
	}
	server := feature.Reuse(c.env, "local model", c.Local, func() (*localmodel.Server, func() error) {
		server := c.Local.Server(c.env.Host)
		return server, server.Close
	})
	c.http = &http.Client{Transport: localRoute{c.http.Transport, localmodel.Thrifty{Server: server}}}

	p.API, p.BaseURL, p.Models = ollama.API, localURL, slices.Clone(p.Models)
	for _, id := range server.Models() {
		if !slices.ContainsFunc(p.Models, func(m Model) bool { return m.ID == id }) {
			p.Models = append(p.Models, Model{ID: id})
		}
	}
	for i, m := range p.Models {
		p.Models[i].ContextWindow = cmp.Or(m.ContextWindow, server.Window)
		p.Models[i].MaxTokens = cmp.Or(m.MaxTokens, server.Window/4)
		p.Models[i].Cost = cmp.Or(m.Cost, &budget.Cost{})
	}
	c.Config.Put(localmodel.Provider, p)
}

// localRoute sends requests for localHost to the child, and all others on.
type localRoute struct{ other, local http.RoundTripper }

func (r localRoute) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == localHost {
		return r.local.RoundTrip(req)
	}
	return r.other.RoundTrip(req)
}

// OnThisMachine returns the model of a turn that is yet to come, if asking it costs only this
// machine's time, and else nil. The fallbacks are left out, because they may cost money.
func (c *Catalog) OnThisMachine(ctx context.Context, req *turn.Request) (llm.Model, error) {
	choice, err := c.Choice(c.env.DB.Reader, req)
	if err != nil {
		return nil, err
	}
	model, err := c.chain(choice.Think, []string{choice.Model})
	if err != nil || !c.runsHere(ctx, model.Info()) {
		return nil, err
	}
	return model, nil
}

// ownServers are the built-in providers, beside Ollama, that run models themselves.
var ownServers = []string{"llamacpp", "lmstudio", "vllm"}

// runsHere reports whether a request to a model costs only this machine's time. A
// loopback address does not prove that, since a proxy to a paid service has one too.
func (c *Catalog) runsHere(ctx context.Context, info llm.Info) bool {
	p := c.Config.Providers[info.Provider]
	priced := slices.ContainsFunc(p.Models, func(m Model) bool {
		return m.ID == info.Model && m.Cost != nil && *m.Cost != budget.Cost{}
	})
	switch {
	case !info.Local || priced:
		return false
	case p.BaseURL == localURL:
		return true
	case info.API == ollama.API:
		return ollama.RunsItself(ctx, c.http, cmp.Or(p.BaseURL, c.env.Vars.Get("OLLAMA_HOST")), info.Model)
	default:
		return slices.Contains(ownServers, info.Provider)
	}
}
