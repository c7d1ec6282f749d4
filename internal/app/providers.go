package app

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
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/provider/wire"
)

func (a *App) buildProviders() error {
	providers := providersFrom(a.Config)
	account := keep(a, "chatgpt", a.Config.Models.ChatGPT, func() (*chatgpt.Account, func() error) {
		return ChatGPTAccount(a.Config, a.transport, a.secrets), nil
	})
	// Reading the sign-in has its tokens masked, whether or not a model uses it. A model
	// that does use it reports what is wrong with it.
	maskTokens := func() []string {
		_, _ = account.SignedInAt()
		return nil
	}
	maskTokens()
	a.checks = append(a.checks, maskTokens)
	a.providers = keep(a, "providers", []any{providers, a.Config.Vars, a.Config.LocalModel, a.Config.Models.ChatGPT}, func() (*provider.Registry, func() error) {
		return &provider.Registry{Providers: providers, Getenv: a.Config.Vars.Get, ChatGPT: account, HTTP: a.http, Log: a.log, Redact: a.secrets.Redact, Meter: a.meter, Own: a.Extras.Models}, nil
	})
	a.secrets.Add(a.providers.Secrets()...)
	return nil
}

// ChatGPTAccount returns the sign-in of a config's home folder.
func ChatGPTAccount(c *config.Config, client *http.Client, secrets *secret.Redactor) *chatgpt.Account {
	addresses := c.Models.ChatGPT
	return &chatgpt.Account{
		Home: c.Home, HTTP: client, Secrets: secrets,
		AuthURL: strings.TrimRight(addresses.AuthURL, "/"), APIURL: strings.TrimRight(addresses.APIURL, "/"),
	}
}

// standaloneRegistry returns the providers of a config, for use without a gateway.
func standaloneRegistry(c *config.Config) *provider.Registry {
	secrets := &secret.Redactor{}
	r := &provider.Registry{
		Providers: providersFrom(c), Getenv: c.Vars.Get, ChatGPT: ChatGPTAccount(c, http.DefaultClient, secrets),
		HTTP: http.DefaultClient, Log: slog.New(slog.DiscardHandler), Redact: secrets.Redact,
		Meter: func(m llm.Model) llm.Model { return m },
	}
	secrets.Add(slices.Concat(c.Secrets, r.Secrets())...)
	return r
}

// TryModel sends a model one tiny request with its first key. If the service fails it,
// the error is an [*llm.Error].
func TryModel(ctx context.Context, c *config.Config, ref string) error {
	keys, err := standaloneRegistry(c).Status(ctx, ref, true)
	if err == nil && keys[0].Problem != nil {
		return keys[0].Problem
	}
	return err
}

func providersFrom(c *config.Config) map[string]provider.Provider {
	providers := map[string]provider.Provider{}
	for name, p := range c.Models.Providers {
		providers[name] = providerFrom(p)
	}
	for ref, entry := range c.Agents.Defaults.Models {
		name, id, _ := strings.Cut(ref, "/")
		if _, ok := providers[name]; !ok {
			providers[name] = providerFrom(models.Provider{})
		}
		settings := providers[name].Models[id]
		settings.Temperature, settings.MaxTokens = entry.Params.Temperature, cmp.Or(entry.Params.MaxTokens, settings.MaxTokens)
		providers[name].Models[id] = settings
	}
	return providers
}

func providerFrom(c models.Provider) provider.Provider {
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
		settings := provider.Settings{Window: m.ContextWindow, MaxTokens: m.MaxTokens, Reasoning: m.Reasoning, ToolMarkup: m.ToolMarkup}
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
