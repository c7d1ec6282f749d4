package config

import (
	"context"
	"slices"
	"strconv"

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

// ModelPath returns the key that chooses an agent's model.
func (c *Config) ModelPath(id string) []string {
	if c.Agents.Entries[id].Model.Primary != "" {
		return []string{"agents", "entries", id, "model", "primary"}
	}
	if i := slices.IndexFunc(c.Agents.List, func(a Agent) bool { return a.ID == id && a.Model.Primary != "" }); i >= 0 {
		return []string{"agents", "list", strconv.Itoa(i), "model", "primary"}
	}
	return []string{"agents", "defaults", "model", "primary"}
}

// namedModels lists the models that agents and their background work are given.
func (c *Config) namedModels() []string {
	named := slices.Concat(c.BackgroundModels(), c.Agents.Defaults.Model.List(), c.Agents.Defaults.UtilityModel.List())
	for _, agent := range c.AgentList() {
		named = append(named, agent.Model.List()...)
	}
	return named
}
