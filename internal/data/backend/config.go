package backend

import (
	"slices"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
)

// Config says where files are kept.
type Config struct {
	Backend string `json:"backend" enum:"local_shell,filesystem,state,store"`
}

// SetDefaults implements [setting.Defaulter].
func (b *Config) SetDefaults() { b.Backend = "local_shell" }

// New returns the backend that the config describes. own, if set, takes its place.
// credentials names the files of the home folder that are never read.
func New(env *feature.Env, c Config, onPostgres bool, own func(store.Space) Folder, credentials ...string) Backend {
	b := Backend{Kind: Kind(c.Backend), DB: env.DB, Own: own, Credentials: env.Paths(credentials)}
	switch {
	case own != nil:
		b.Kind = Store
	case b.Kind == Store && onPostgres:
		b.Checkouts = &Checkouts{DB: env.DB, Log: env.Log, Home: env.Home, Agents: map[string]string{}}
		for _, agent := range slices.Backward(env.Agents) { // A workspace of several is the first one's.
			b.Checkouts.Agents[agent.Workspace] = agent.ID
		}
	}
	return b
}
