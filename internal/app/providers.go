package app

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/wire"
)

func (a *App) buildProviders() error {
	providers := providersFrom(a.Config)
	a.providers = keep(a, "providers", []any{providers, a.Config.Vars, a.Config.LocalModel}, func() (*provider.Registry, func() error) {
		return &provider.Registry{Providers: providers, Getenv: a.Config.Vars.Get, HTTP: a.http, Log: a.log, Redact: a.secrets.Redact, Meter: a.meter, Own: a.Extras.Models}, nil
	})
	a.secrets.Add(a.providers.Secrets()...)
	return nil
}

func providersFrom(c *config.Config) map[string]provider.Provider {
	providers := map[string]provider.Provider{}
	for name, p := range c.Models.Providers {
		providers[name] = providerFrom(p)
	}
	for ref, entry := range c.Agents.Defaults.Models {
		name, id, _ := strings.Cut(ref, "/")
		if _, ok := providers[name]; !ok {
			providers[name] = providerFrom(config.Provider{})
		}
		settings := providers[name].Models[id]
		settings.Temperature, settings.MaxTokens = entry.Params.Temperature, cmp.Or(entry.Params.MaxTokens, settings.MaxTokens)
		providers[name].Models[id] = settings
	}
	return providers
}

func providerFrom(c config.Provider) provider.Provider {
	p := provider.Provider{
		API: c.API, BaseURL: c.BaseURL, APIVersion: c.APIVersion, Region: c.Region, Local: c.BaseURL == localURL,
		Header: http.Header{}, Models: map[string]provider.Settings{},
		Timeouts: wire.Timeouts{
			FirstByte: time.Duration(c.Timeouts.FirstByteSeconds) * time.Second,
			Idle:      time.Duration(c.Timeouts.IdleSeconds) * time.Second,
			Total:     time.Duration(c.Timeouts.TotalSeconds) * time.Second,
		},
	}
	for _, key := range append([]config.Secret{c.APIKey}, c.APIKeys...) {
		if key != "" {
			p.Keys = append(p.Keys, string(key))
		}
	}
	for name, value := range c.Headers {
		p.Header.Set(name, string(value))
	}
	for _, m := range c.Models {
		settings := provider.Settings{Window: m.ContextWindow, MaxTokens: m.MaxTokens, Reasoning: m.Reasoning, ToolMarkup: m.ToolMarkup}
		if len(m.Input) > 0 {
			settings.Vision = new(slices.Contains(m.Input, "image"))
		}
		p.Models[m.ID] = settings
	}
	return p
}
