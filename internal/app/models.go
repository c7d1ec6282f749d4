package app

import (
	"cmp"
	"net/http"

	"github.com/chela-agent/chela/internal/command"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const errNoModel = turn.Notice("No model is set. Run `chela onboard`, or set agents.defaults.model in chela.json.")

func (a *App) buildProviders() error {
	a.providers = &provider.Registry{Providers: map[string]provider.Provider{}, Getenv: a.Config.Vars.Get, HTTP: a.http, Meter: a.meter}
	for name, p := range a.Config.Models.Providers {
		entry := provider.Provider{API: p.API, BaseURL: p.BaseURL, Key: string(p.APIKey), Header: http.Header{}, Models: map[string]llm.Info{}}
		for key, value := range p.Headers {
			entry.Header.Set(key, string(value))
		}
		for _, m := range p.Models {
			entry.Models[m.ID] = llm.Info{Window: m.ContextWindow, MaxTokens: m.MaxTokens}
		}
		a.providers.Providers[name] = entry
	}
	for _, name := range provider.KeyVars() {
		a.secrets.Add(a.Config.Vars.Get(name))
	}
	return nil
}

// model returns the model that answers a turn.
func (a *App) model(agent config.Agent, t *turn.Turn) (llm.Model, error) {
	ref := cmp.Or(t.Model, agent.Model.Primary)
	if ref == "" {
		return nil, errNoModel
	}
	return a.providers.Model(ref)
}

func (a *App) serveModels() {}

func (a *App) modelCommands() []command.Command { return nil }

// modelFacts adds to /status.
func (a *App) modelFacts(_ store.Reader, req *turn.Request) ([]string, error) {
	return []string{"Model: " + a.agent(req.Agent()).config.Model.Primary}, nil
}

// utilityModel returns the model for summaries and background work.
func (a *App) utilityModel(agent config.Agent, t *turn.Turn) (llm.Model, error) {
	if ref := a.Config.Agents.Defaults.UtilityModel.Primary; ref != "" {
		return a.providers.Model(ref)
	}
	return a.model(agent, t)
}
