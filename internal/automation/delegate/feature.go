package delegate

import (
	"slices"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
)

// New returns a registry with the types and limits of the config. allowed lists, for each
// agent, the others that it may hand work to.
func New(env *feature.Env, limits Limits, types map[string]TypeConfig, allowed map[string][]string, roles policy.Roles, owners func(store.Reader) ([]chat.Address, error)) *Registry {
	r := &Registry{Options{
		DB: env.DB, Log: env.Log, Roles: roles, Owners: owners, Types: map[string]Type{GeneralPurpose: {Description: "has your tools"}},
		MaxOpen: limits.MaxConcurrent, MaxPerTurn: limits.MaxPerTurn, MaxDepth: limits.MaxSpawnDepth,
		Model: limits.Model, TimeoutSeconds: limits.RunTimeoutSeconds,
	}}
	for name, c := range types {
		r.Types[name] = Type{Description: c.Description, SystemPrompt: c.SystemPrompt, Model: c.Model, Tools: c.Tools, ToChat: c.Output == "channel"}
	}
	r.Peers = func(agent string) []string {
		return slices.DeleteFunc(env.AgentIDs(), func(id string) bool {
			return id == agent || !slices.Contains(allowed[agent], id) && !slices.Contains(allowed[agent], "*")
		})
	}
	return r
}

// Feature returns the subagents' tools and command, and what hands their results back.
func (r *Registry) Feature() feature.Feature {
	return feature.Feature{
		Tools:     r.Tools(),
		Commands:  []feature.Command{r.Command()},
		Listeners: []store.Listener{store.Finishing.On(r.finishing), store.Stopping.On(r.stopping)},
		Serve:     r.Run,
	}
}
