package app

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/engine"
	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/engine/agent"
	"github.com/chela-agent/chela/internal/engine/agent/prompt"
	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/engine/inbox"
	"github.com/chela-agent/chela/internal/engine/intake"
	"github.com/chela-agent/chela/internal/engine/middleware"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// beginPath makes the path of a message, as far as it does not depend on the features.
func (g *generation) beginPath() (err error) {
	a, c, env := g.app, g.config, g.env
	g.inbox = &inbox.Inbox{DB: env.DB, Config: c.Messages.Config, Reset: c.Session.Reset, Zone: env.Zone, Accepted: a.dispatcher.Accepted}
	g.intake = &intake.Intake{
		DB: env.DB, Log: env.Log, Secrets: env.Secrets, Taken: g.keys.Taken, Intercept: g.keys.Intercept, Routes: g.routes, Roles: g.policy.Roles, Ignored: a.activity.Ignored,
		Bus: bus.Local{Accept: g.inbox.Accept},
	}
	if a.broker != nil {
		remote := bus.Remote{Broker: a.broker, Log: env.Log, Check: g.intake.CheckEnvelope, Accept: g.inbox.Accept}
		g.intake.Bus, err = remote, g.features.Add(feature.Feature{Serve: remote.Run, Listeners: []store.Listener{inbox.RememberStops()}})
	}
	configured := slices.DeleteFunc(config.Services(), func(s channel.Service) bool { return len(c.Accounts(s)) == 0 })
	g.accounts = accounts.New(env, accounts.Options{Intake: g.intake, Policy: g.policy, DefaultRole: c.Permissions.DefaultRole, Reserved: configured})
	g.engine = &engine.Engine{Progress: g.accounts.ShowProgress, Agents: map[string]*agent.Agent{}}
	g.server = &gateway.Server{
		Config: c.Gateway, Serving: env.Serving, Home: c.Home, ConfigPath: filepath.Join(c.Home, config.FileName),
		Methods: g.features.Methods, Routes: g.features.Routes, Nodes: g.machines,
		Authenticate: gateway.Authenticator(env.DB, g.token, a.client.Token), LocalToken: a.client.Token, Logins: &a.hub.Logins,
		Intake: g.intake, Dispatcher: a.dispatcher, Engine: g.engine, Models: g.models, Policy: g.policy, Sessions: g.sessions, Folders: g.files.Grants,
	}
	for _, agent := range c.AgentList() {
		g.server.Agents = append(g.server.Agents, gateway.AgentFacts{
			ID: agent.ID, Name: agent.Name, Model: agent.Model.Primary, Workspace: agent.Workspace, Heartbeat: g.hearts.Every(agent.ID), Checkouts: g.files.Checkouts,
		})
	}
	return err
}

// completePath gives each step of the path what the features have for it.
func (g *generation) completePath() (err error) {
	c, env, features := g.config, g.env, g.features
	g.intake.Commands = command.NewRouter(env.DB, features)
	g.intake.Commands.Before = g.refresher.BeforeCommand
	g.intake.Receivers = feature.Collect(features, func(f *feature.Feature) feature.Receiver { return f.Receiving })
	features.Methods.BeforeFiles(g.refresher.Agents)

	g.gate, err = gate.New(gate.Options{
		DB: env.DB, Log: env.Log, Secrets: env.Secrets, Ask: g.approvals.Ask, Files: g.files, MaxResultBytes: env.MaxResultBytes,
		Sources:  features.ToolSources(),
		Reviews:  feature.Collect(features, func(f *feature.Feature) tool.Review { return f.ReviewCall }),
		Wrappers: feature.Collect(features, func(f *feature.Feature) tool.Wrapper { return f.AroundCall }),
	}, features.Tools()...)
	if err != nil {
		return err
	}
	g.server.Tools, g.media.TurnOf = g.gate, g.server.TurnOf

	chain := middleware.Options{Config: c.Agents.Config, Folder: g.refresher.Folder, Policy: g.policy, Media: g.media, Features: features}
	if env.DB.Shared() {
		chain.Shared = env.DB
	}
	g.engine.Middleware, g.engine.Commands = middleware.New(chain), g.intake.Commands
	for _, a := range env.Agents {
		if err := workspace.Seed(a.Workspace, !c.Agents.Defaults.SkipBootstrap); err != nil {
			return fmt.Errorf("set up the workspace of agent %s: %w", a.ID, err)
		}
		g.engine.Agents[a.ID] = g.newAgent(a)
	}
	return nil
}

func (g *generation) newAgent(a feature.Agent) *agent.Agent {
	env, defaults := g.env, &g.config.Agents.Defaults
	return &agent.Agent{
		DB: env.DB, Log: env.Log, Tools: g.gate, Model: g.models.ForTurn, UtilityModel: g.models.Utility,
		Screen: g.engine.Middleware.Screen, Hooks: agent.HooksOf(g.features),
		KeepRecentTokens: defaults.Compaction.KeepRecentTokens, MaxSteps: defaults.MaxSteps, Timeout: time.Duration(defaults.TimeoutSeconds) * time.Second,
		Prompt: &prompt.Builder{
			AgentID: a.ID, AgentName: a.Name, Workspace: a.Workspace, Zone: env.Zone, Speaker: g.speaker, Vars: defaults.PromptVars, Secrets: env.Secrets,
			Sections:     feature.Collect(g.features, func(f *feature.Feature) func(*turn.Turn) string { return f.Prompt }),
			SeesMemory:   func(role turn.Role) bool { return g.policy.Roles[role].Memory == policy.All },
			MaxFileBytes: defaults.BootstrapMaxChars, MaxTotalBytes: defaults.BootstrapTotalMaxChars,
		},
	}
}

func (g *generation) speaker(req *turn.Request) prompt.Speaker {
	p := g.env.ProfileOf(g.env.DB.Reader, req.User())
	return prompt.Speaker{Name: p.Name, Language: p.Language, Zone: g.env.ZoneIn(p), ZoneGuessed: g.env.GuessesZone(p, req.Role)}
}
