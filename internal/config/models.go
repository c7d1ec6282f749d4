package config

import (
	"context"

	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/models"
)

// BackgroundModels lists the models that subagents and the heartbeat are given.
func (c *Config) BackgroundModels() []string {
	named := []string{c.Agents.Defaults.Subagents.Model, c.Agents.Defaults.Heartbeat.Model}
	for _, kind := range c.Agents.Subagents {
		named = append(named, kind.Model)
	}
	return named
}

// CheckModel reports a model whose provider is unknown or lacks its key. It makes no request.
func (c *Config) CheckModel(name string) error {
	return models.Check(c.providers(), c.Agents.Defaults.Models.Resolve(name))
}

// TryModel is [models.Try] with a config's providers.
func TryModel(ctx context.Context, c *Config, ref string) error {
	return models.Try(ctx, c.providers(), ref)
}

func (c *Config) providers() *provider.Registry {
	return models.Standalone(c.Host, c.Models, c.Agents.Defaults.Models, c.Secrets)
}
