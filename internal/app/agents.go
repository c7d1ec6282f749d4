package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/agent"
	"github.com/chela-agent/chela/internal/agent/prompt"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/mirror"
	"github.com/chela-agent/chela/internal/turn"
	"github.com/chela-agent/chela/internal/workspace"
)

// agentParts is an agent with the settings that it was built from.
type agentParts struct {
	config config.Agent
	*agent.Agent
}

func (a *App) buildAgents() (err error) {
	defaults := a.Config.Agents.Defaults
	zone := time.Local
	if defaults.UserTimezone != "" {
		if zone, err = time.LoadLocation(defaults.UserTimezone); err != nil {
			return err
		}
	}
	gate, err := a.buildGate()
	if err != nil {
		return err
	}
	for _, c := range a.Config.AgentList() {
		if err := workspace.Seed(c.Workspace, !defaults.SkipBootstrap); err != nil {
			return fmt.Errorf("set up the workspace of agent %s: %w", c.ID, err)
		}
		a.agents = append(a.agents, &agentParts{c, &agent.Agent{
			DB: a.db, Tools: gate,
			Prompt: &prompt.Builder{
				AgentID: c.ID, AgentName: c.Name, Workspace: c.Workspace, Zone: zone, Vars: defaults.PromptVars,
				MaxFileBytes: defaults.BootstrapMaxChars, MaxTotalBytes: defaults.BootstrapTotalMaxChars,
			},
			Model:    func(t *turn.Turn) (llm.Model, error) { return a.model(c, t) },
			MaxSteps: defaults.MaxSteps,
			Timeout:  time.Duration(defaults.TimeoutSeconds) * time.Second,
		}})
	}
	return nil
}

// agent returns nil for an id that the config no longer has.
func (a *App) agent(id string) *agentParts {
	if i := slices.IndexFunc(a.agents, func(p *agentParts) bool { return p.config.ID == id }); i >= 0 {
		return a.agents[i]
	}
	return nil
}

// runAgent is the innermost [turn.Handler].
func (a *App) runAgent(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
	parts := a.agent(t.Agent())
	if parts == nil {
		return turn.Outcome{}, turn.Notice(fmt.Sprintf("The agent %q was removed before it could answer. Send your message again.", t.Agent()))
	}
	t.Dir = parts.config.Workspace
	return parts.Run(ctx, t)
}

func (a *App) startMirror() error {
	a.onClose(mirror.Start(a.db, a.log, a.Config.Home, func(id string) string {
		if parts := a.agent(id); parts != nil {
			return parts.config.Workspace
		}
		return ""
	}).Close)
	return nil
}
