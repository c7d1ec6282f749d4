package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/engine/agent"
	"github.com/chela-agent/chela/internal/engine/agent/prompt"
	"github.com/chela-agent/chela/internal/engine/middleware"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// agentParts is an agent with the settings that it was built from.
type agentParts struct {
	config config.Agent
	*agent.Agent
}

func (a *App) buildAgents() error {
	defaults := a.Config.Agents.Defaults
	for _, c := range a.Config.AgentList() {
		if err := workspace.Seed(c.Workspace, !defaults.SkipBootstrap); err != nil {
			return fmt.Errorf("set up the workspace of agent %s: %w", c.ID, err)
		}
		a.agents = append(a.agents, &agentParts{c, &agent.Agent{
			DB: a.db, Log: a.log, Tools: a.gate,
			Prompt: &prompt.Builder{
				AgentID: c.ID, AgentName: c.Name, Workspace: c.Workspace, Zone: a.zone, Vars: defaults.PromptVars,
				Sections: a.sections, Secrets: a.secrets, SeesMemory: func(role turn.Role) bool { return a.policy.Roles[role].Memory == policy.All },
				MaxFileBytes: defaults.BootstrapMaxChars, MaxTotalBytes: defaults.BootstrapTotalMaxChars,
			},
			Model:            func(t *turn.Turn) (llm.Model, error) { return a.model(c, t) },
			UtilityModel:     func(t *turn.Turn) (llm.Model, error) { return a.utilityModel(c, t) },
			KeepRecentTokens: defaults.Compaction.KeepRecentTokens, BeforeCompaction: a.beforeCompaction,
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

// handler returns all that a turn passes: typing, the middleware, and its agent.
func (a *App) handler() turn.Handler {
	return channel.WithProgress(a.account, middleware.Chain(middleware.Options{
		Folder: a.folder, Policy: a.policy, Interpreter: a.interpreter, Media: a.media.Wrap, User: a.wrappers,
		TakeTurn: a.sharedRateLimit(), TurnsPerMinute: a.Config.Agents.RateLimitRpm, BannedKeywords: a.Config.Agents.BannedKeywords, RedactPII: a.Config.Agents.RedactPII,
	}, func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) { return a.agent(t.Agent()).Run(ctx, t) }))
}

// folder returns where a turn's tools work: the workspace is the owner's alone. What a
// tool reads in a group enters a history that all its members share, so there each
// speaker has a folder that holds nothing from their direct chats.
func (a *App) folder(t *turn.Turn) (string, error) {
	if err := a.syncAgent(t.Agent()); err != nil {
		return "", err
	}
	switch parts := a.agent(t.Agent()); {
	case parts == nil:
		return "", turn.Notice(fmt.Sprintf("The agent %q was removed before it could answer. Send your message again.", t.Agent()))
	case t.Group || t.Session.IsGroup():
		return workspace.Personal(a.Config.Home, t.Agent(), t.User()+" in "+string(t.Session))
	case t.Role == turn.Owner:
		return parts.config.Workspace, nil
	default:
		return workspace.Personal(a.Config.Home, t.Agent(), t.User())
	}
}
