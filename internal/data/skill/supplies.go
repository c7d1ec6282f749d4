package skill

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/base/setting"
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
		if on, listed := entry.Agents[t.Agent()]; !entry.Enabled || listed && !on {
			continue
		}
		var hosts []string
		for _, host := range entry.Hosts {
			hosts = append(hosts, string(host))
		}
		addKey := func(variable string, value setting.Secret) {
			if value != "" && len(hosts) > 0 {
				supplies.Keys = append(supplies.Keys, proxy.Key{Name: variable, Value: string(value), Hosts: hosts})
			}
		}
		addKey(entry.KeyVariable(name, primaryEnv[name]), entry.APIKey)
		for _, variable := range slices.Sorted(maps.Keys(entry.Env)) {
			if entry.isSecret(variable) {
				addKey(variable, entry.Env[variable])
			} else {
				supplies.Env[variable] = string(entry.Env[variable])
			}
		}
	}
	return supplies
}
