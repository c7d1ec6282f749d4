package app

import (
	"cmp"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/automation/delegate"
	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/automation/workflow"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tools/talk"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) addSubagents() error {
	limits := a.Config.Agents.Defaults.Subagents
	types := map[string]delegate.Type{delegate.GeneralPurpose: {Description: "has your tools"}}
	for name, c := range a.Config.Agents.Subagents {
		types[name] = delegate.Type{Description: c.Description, SystemPrompt: c.SystemPrompt, Model: c.Model, Tools: c.Tools, ToChat: c.Output == "channel"}
	}
	registry := delegate.New(delegate.Options{
		DB: a.db, Log: a.log, Roles: a.policy.Roles, Owners: a.owners, Peers: a.peers, Types: types,
		MaxOpen: limits.MaxConcurrent, MaxPerTurn: limits.MaxPerTurn, MaxDepth: limits.MaxSpawnDepth,
		Model: limits.Model, TimeoutSeconds: limits.RunTimeoutSeconds,
	})
	a.tools = slices.Concat(a.tools, registry.Tools(),
		talk.Tools(talk.Options{DB: a.db, Roles: a.policy.Roles, Zone: a.zone, Subagents: registry, Place: a.routes.Place, Open: a.media.Open}))
	a.slash, a.clocks = append(a.slash, registry.Command()), append(a.clocks, registry.Run)
	return nil
}

// peers returns the other agents that one may hand work to.
func (a *App) peers(agent string) []string {
	allowed := a.agent(agent).config.Subagents.AllowAgents
	return slices.DeleteFunc(slices.Clone(a.routes.Agents), func(id string) bool {
		return id == agent || !slices.Contains(allowed, id) && !slices.Contains(allowed, "*")
	})
}

func (a *App) addScripts() error {
	c, w := a.Config.Interpreter, a.Config.Workflows
	engine := &script.Engine{Sandbox: Sandbox(a.Config), Time: time.Duration(c.Timeout) * time.Second, MemoryBytes: max(int64(c.MemoryLimit), 4<<20)}
	if c.Enabled {
		eval := &script.Interpreter{Engine: engine, MoreTools: c.AllowTools, MaxCalls: c.MaxCalls, FanOut: c.MaxConcurrentSubagents, MaxResultBytes: c.MaxResultChars}
		a.tools, a.interpreter = append(a.tools, eval.Tool()), eval.Middleware
	}
	if !w.Enabled {
		return nil
	}
	runner := workflow.New(workflow.Options{
		DB: a.db, Engine: engine, Roles: a.policy.Roles, Builtin: append(slices.Clip(a.Extras.Workflows), workflow.Research()),
		MaxRuns: w.MaxConcurrentRuns, MaxSteps: w.MaxStepsPerRun, MaxDepth: w.MaxDepth, FanOut: a.Config.Agents.Defaults.Subagents.MaxConcurrent,
		Workspace: func(agent string) string { return a.agent(agent).config.Workspace },
		Model:     a.modelNamed,
	})
	a.workflows = runner.Names
	a.toolSources, a.slash = append(a.toolSources, runner.Tools), append(a.slash, runner.Command())
	for _, agent := range a.routes.Agents {
		a.checks = append(a.checks, func() []string { return runner.Problems(agent) })
	}
	return nil
}

// modelNamed returns a model that the turn may use, or the turn's own.
func (a *App) modelNamed(t *turn.Turn, name string) (llm.Model, error) {
	asking := &turn.Turn{Request: t.Request}
	asking.Model = cmp.Or(name, t.Model)
	return cmp.Or(a.agent(t.Agent()), a.agents[0]).Model(asking)
}
