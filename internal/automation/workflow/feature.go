package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
)

// New returns a runner, or nil if workflows are off. It fills in the options that follow
// from env and the config.
func New(env *feature.Env, c Config, o Options) *Runner {
	if !c.Enabled {
		return nil
	}
	o.DB, o.Builtin = env.DB, append(slices.Clip(o.Builtin), Research())
	o.MaxRuns, o.MaxSteps, o.MaxDepth = c.MaxConcurrentRuns, c.MaxStepsPerRun, c.MaxDepth
	o.Workspace = func(id string) string {
		agent, _ := env.Agent(id)
		return agent.Workspace
	}
	return &Runner{Options: o, agents: env.AgentIDs(), catalogs: map[string]*catalog{}}
}

// Feature returns the workflows' tools and command. A nil runner has none.
func (r *Runner) Feature() feature.Feature {
	if r == nil {
		return feature.Feature{}
	}
	return feature.Feature{
		ToolSources: []tool.Source{r.Tools},
		Commands:    []feature.Command{r.Command()},
		Listeners:   []store.Listener{store.Stopping.On(r.stopping)},
		Problems: func() (problems []string) {
			for _, agent := range r.agents {
				problems = append(problems, r.Problems(agent)...)
			}
			return problems
		},
	}
}

// Check says why an agent has no workflow by a name. The runner may be nil.
func (r *Runner) Check(agent, name string) error {
	if r == nil {
		return errors.New("workflows are off; set workflows.enabled")
	}
	var names []string
	for _, w := range r.catalog(agent).workflows {
		names = append(names, w.Name)
	}
	if !slices.Contains(names, strings.ToLower(name)) {
		return fmt.Errorf("there is no workflow %q; %s", name, suggest.Choice(name, names))
	}
	return nil
}
