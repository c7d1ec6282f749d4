package skill

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/turn"
)

// Supplies are what skills give to the owner's commands.
type Supplies struct {
	// Read holds the folders of the usable skills. Frozen holds those that no command may change.
	Read, Frozen []string
	Env          map[string]string
	Keys         []proxy.Key
}

// Supplies returns those of an owner's turn.
func (s *Skills) Supplies(t *turn.Turn) Supplies {
	supplies := Supplies{Frozen: append(slices.Clip(s.config.Load.ExtraDirs), s.host.Path("~/.agents/skills")), Env: map[string]string{}}
	primaryEnv := map[string]string{}
	for _, k := range s.visible(&t.Request) {
		primaryEnv[k.Key] = cmp.Or(k.PrimaryEnv, primaryEnv[k.Key])
		if k.Eligible && k.Dir != "" {
			supplies.Read = append(supplies.Read, k.Dir)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.config.Entries)) {
		entry := s.config.Entries[name]
		if !entry.Enabled {
			continue
		}
		for variable, value := range entry.Env {
			supplies.Env[variable] = string(value)
		}
		if entry.APIKey == "" || len(entry.Hosts) == 0 {
			continue
		}
		key := proxy.Key{Name: entry.KeyVariable(name, primaryEnv[name]), Value: string(entry.APIKey)}
		for _, host := range entry.Hosts {
			key.Hosts = append(key.Hosts, string(host))
		}
		supplies.Keys = append(supplies.Keys, key)
	}
	return supplies
}
