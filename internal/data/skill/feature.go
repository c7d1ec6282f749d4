package skill

import (
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
)

// Skills are those of every agent, as turns meet them.
type Skills struct {
	config       Config
	host         setting.Host
	redact       func(string) string
	defaultAgent string
	byAgent      map[string]*Library
}

// New returns the skills that the config describes. pluginDirs adds to its extra folders,
// and configured reports whether a key of the whole config is set.
func New(env *feature.Env, c Config, pluginDirs []string, configured func(path string) bool) *Skills {
	c.Load.ExtraDirs = env.Paths(slices.Concat(c.Load.ExtraDirs, pluginDirs))
	host := Host{Path: env.CommandPath(), AllowBundled: c.AllowBundled, Configured: configured, Entries: map[string]Entry{}}
	for key, e := range c.Entries {
		host.Entries[key] = Entry{
			Disabled: !e.Enabled, Agents: e.Agents, HasKey: e.APIKey != "", KeyUsable: len(e.Hosts) > 0, Withheld: e.withheld(),
			Env:         slices.DeleteFunc(slices.Collect(maps.Keys(e.Env)), func(name string) bool { return e.Env[name] == "" }),
			KeyVariable: func(primaryEnv string) string { return e.KeyVariable(key, primaryEnv) },
		}
	}
	s := &Skills{config: c, host: env.Host, redact: env.Secrets.Redact, defaultAgent: env.Agents[0].ID, byAgent: map[string]*Library{}}
	for _, agent := range env.Agents {
		host.Agent = agent.ID
		s.byAgent[agent.ID] = &Library{
			ExtraDirs: c.Load.ExtraDirs, Home: env.Home, UserHome: env.Vars.Get("HOME"), Workspace: agent.Workspace,
			Fixed: !c.Load.Watch, Host: host,
		}
	}
	return s
}

// Feature returns the skills' part of the prompt, their commands and their method.
func (s *Skills) Feature() feature.Feature {
	return feature.Feature{
		Commands:      []feature.Command{s.command()},
		CommandSource: s.ownCommand,
		Methods:       func(table rpc.Table) { StatusMethod.Serve(table, s.status) },
		Prompt:        s.section,
		Problems:      s.problems,
	}
}

func (s *Skills) problems() (problems []string) {
	for _, library := range s.byAgent {
		for _, k := range library.List() {
			if k.Broken {
				problems = append(problems, "a skill does not load: "+k.Reason)
			}
		}
	}
	for key, entry := range s.config.Entries {
		for _, name := range entry.withheld() {
			if entry.Enabled {
				problems = append(problems, "a skill's variable is not used: "+withheldFix(key, name))
			}
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}
