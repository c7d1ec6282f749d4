package models

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/safety/budget"
)

// localHost stands for the child that serves "local" models, whose port is not known until it starts.
const (
	localHost = "local-model.invalid"
	localURL  = "http://" + localHost
)

// Standalone returns the providers of a config, for use without a gateway. secrets are
// masked in its errors.
func Standalone(host setting.Host, c Config, entries Entries, secrets []string) *provider.Registry {
	redactor := &secret.Redactor{}
	r := &provider.Registry{
		Providers: c.providers(entries), Getenv: host.Vars.Get, ChatGPT: c.ChatGPT.Account(host.Home, http.DefaultClient, redactor),
		HTTP: http.DefaultClient, Log: slog.New(slog.DiscardHandler), Redact: redactor.Redact,
		MaxPrice: MaxPrice, Meter: func(m llm.Model) llm.Model { return m },
	}
	redactor.Add(slices.Concat(secrets, r.Secrets())...)
	return r
}

// Check reports a model whose provider is unknown or lacks its key. It makes no request.
func Check(r *provider.Registry, ref string) error {
	r.Providers[localmodel.Provider] = provider.Provider{BaseURL: localURL}
	return r.Check(ref)
}

// Try sends a model one tiny request with its first key. If the service fails it, the
// error is an [*llm.Error].
func Try(ctx context.Context, r *provider.Registry, ref string) error {
	keys, err := r.Status(ctx, ref, true)
	if err == nil && keys[0].Problem != nil {
		return keys[0].Problem
	}
	return err
}

func (c Config) providers(entries Entries) map[string]provider.Provider {
	providers := map[string]provider.Provider{}
	for name, p := range c.Providers {
		providers[name] = p.provider()
	}
	for ref, entry := range entries {
		name, id, _ := strings.Cut(ref, "/")
		if _, ok := providers[name]; !ok {
			providers[name] = Provider{}.provider()
		}
		settings := providers[name].Models[id]
		settings.Temperature, settings.MaxTokens = entry.Params.Temperature, cmp.Or(entry.Params.MaxTokens, settings.MaxTokens)
		providers[name].Models[id] = settings
	}
	return providers
}

func (c Provider) provider() provider.Provider {
	p := provider.Provider{
		API: c.API, BaseURL: c.BaseURL, APIVersion: c.APIVersion, Region: c.Region, Local: c.BaseURL == localURL,
		Header: http.Header{}, Models: map[string]provider.Settings{},
		Timeouts: wire.Timeouts{
			FirstByte: time.Duration(c.Timeouts.FirstByteSeconds) * time.Second,
			Idle:      time.Duration(c.Timeouts.IdleSeconds) * time.Second,
			Total:     time.Duration(c.Timeouts.TotalSeconds) * time.Second,
		},
	}
	for _, key := range append([]setting.Secret{c.APIKey}, c.APIKeys...) {
		if key != "" {
			p.Keys = append(p.Keys, string(key))
		}
	}
	for name, value := range c.Headers {
		p.Header.Set(name, string(value))
	}
	for _, m := range c.Models {
		settings := provider.Settings{Window: m.ContextWindow, MaxTokens: m.MaxTokens, Reasoning: m.Reasoning, ToolMarkup: m.ToolMarkup, Priced: m.Cost != nil}
		if m.ToolCalls != "" {
			settings.Guided = new(m.ToolCalls == "guided")
		}
		if len(m.Input) > 0 {
			settings.Vision = new(slices.Contains(m.Input, "image"))
		}
		p.Models[m.ID] = settings
	}
	return p
}

// MaxPrice returns the price that the budget assumes for a model of OpenRouter's, or zero.
func MaxPrice(model string) wire.MaxPrice {
	assumed := budget.Assumed(model)
	return wire.MaxPrice{Prompt: assumed.Input, Completion: assumed.Output}
}
