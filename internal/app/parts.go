package app

import (
	"github.com/chela-agent/chela/internal/automation/delegate"
	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/automation/quiet"
	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/automation/workflow"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/gateway/address"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/safety/secrets"
	"github.com/chela-agent/chela/internal/speech"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/turn"
)

// buildParts makes the parts that features need of each other.
func (g *generation) buildParts() (err error) {
	a, c, env, extras := g.app, g.config, g.env, g.app.options.Extras
	defaults := &c.Agents.Defaults

	agentTools := config.ByAgent(c, func(agent config.Agent) policy.ToolPolicy { return agent.Tools })
	if g.policy, err = policy.New(c.Tools.ToolPolicy, agentTools, c.Permissions, extras.Grants); err != nil {
		return err
	}
	roles := g.policy.Roles
	g.routes = route.New(env, c.Session.DMScope, c.Session.IdentityLinks, c.Bindings)
	g.choices = choice.New(env.DB, g.routes.HasButtons)
	g.approvals = approval.New(env, c.Approvals, g.routes.OwnerChats)
	g.machines = &machine.Registry{Env: env, Config: c.Gateway.Nodes, Links: &a.hub.Links, Owners: g.routes.OwnerChats}

	// The models, the budget and the plugins can outlast this generation, so they ask for the current one.
	g.models = models.New(env, models.Options{
		Config: c.Models, Defaults: defaults.Defaults, Local: c.LocalModel, Others: c.BackgroundModels(), Own: extras.Models,
		Agents: config.ByAgent(c, func(agent config.Agent) models.Choice { return agent.Model }),
		Meter:  func(m llm.Model) llm.Model { return a.current.Load().budget.Meter(m) },
	})
	g.budget, err = budget.Open(env, c.Budget, g.models.Costs(), roles, c.Session.IdentityLinks, func(db store.Reader) ([]chat.Address, error) {
		return a.current.Load().routes.OwnerChats(db)
	})
	if err != nil {
		return err
	}
	g.plugins, err = plugin.Load(env, c.Plugins, func() any { return c.At("") }, plugin.Options{
		Changed: func() { go a.rebuild() },
		Rebuild: func() error { return a.reload(true) },
		Model:   func(t *turn.Turn, name string) (llm.Model, error) { return a.current.Load().models.Named(t, name) },
	})
	if err != nil {
		return err
	}

	credentials := append(c.BackupFolders(), config.EnvName, chatgpt.FileName, "gateway.token", "running.json", undo.Folder, address.Folder)
	g.files = backend.New(env, c.Agents.Backend, c.Checkpointer.OnPostgres(), extras.Files, credentials...)
	if folders := c.Tools.Exec.Folders; g.files.OnDisk("") {
		g.files.Grants = &backend.Grants{
			DB: env.DB, UserHome: env.Vars.Get("HOME"), Read: env.Paths(folders.Read), Write: env.Paths(folders.Write), Hidden: append(c.BackupFolders(), env.Home),
		}
		g.files.Grants.Hidden = append(g.files.Grants.Hidden, shell.LoginFiles(env.Host)...)
		for _, agent := range env.Agents {
			g.files.Grants.Hidden = append(g.files.Grants.Hidden, agent.Workspace)
		}
	}
	g.undo = undo.New(env, c.Undo, g.files)
	g.origins = origin.New(env, g.files)
	g.files.Recorder, g.undo.Observer = g.undo, g.origins.Observe
	g.refresher = backend.NewRefresher(env, g.files, skill.ManagedDir(c.Home))
	g.skills = skill.New(env, c.Skills, g.plugins.SkillDirs, c.IsSet)
	g.keys = secrets.New(env, config.SetVar, secrets.Links{Local: a.port.LocalURL, Public: string(c.Gateway.PublicOrigin)})
	g.speech = speech.New(env, speech.Options{
		Audio: c.Tools.Media.Audio, TTS: c.Messages.TTS, Local: c.LocalSpeech, Models: g.models, Charge: g.budget.Charge,
		Owners: g.routes.OwnerChats, Links: c.Session.IdentityLinks,
	})
	g.media = media.New(env, c.Tools.Media, g.files, g.routes.Fetcher, g.speech.Hear)
	g.memory = memory.New(env, defaults.MemorySearch, memory.Options{
		Checkouts: g.files.Checkouts, Roles: roles, Owners: g.routes, Embedder: g.embedder,
		Undo: g.undo, Origins: g.origins, Checker: g.models.Utility,
	})
	g.sessions = &sessions.Keeper{DB: env.DB, Log: env.Log, Memory: g.memory, Mirror: a.mirror, Env: env, Files: g.files, Undo: g.undo, Origins: g.origins, IsOwner: g.routes.IsOwner, Backups: c.Backup}

	g.quiet = quiet.Hours{Config: c.Messages.QuietHours, Env: env, UserAt: g.routes.UserAt}
	g.hearts = heartbeat.New(env, heartbeat.Options{
		Default: defaults.Heartbeat, Model: defaults.UtilityModel.Primary, Places: g.routes, Quiet: g.quiet,
		Own:     config.ByAgent(c, func(agent config.Agent) *heartbeat.Config { return agent.Heartbeat }),
		HasWork: func(agent string) bool { return g.engine.Agents[agent].Prompt.HasChecklist() },
	})
	peers := config.ByAgent(c, func(agent config.Agent) []string { return agent.Subagents.AllowAgents })
	g.subagents = delegate.New(env, defaults.Subagents, c.Agents.Subagents, peers, roles, g.routes.OwnerChats)
	g.scripts = script.NewEngine(c.Interpreter, c.Tools.Exec.NewSandbox(c.Host, env.Agents))
	g.workflows = workflow.New(env, c.Workflows, workflow.Options{
		Engine: g.scripts, Roles: roles, Builtin: extras.Workflows, FanOut: defaults.Subagents.MaxConcurrent, Model: g.models.Named,
	})
	return nil
}

// embedder returns an embedding model whose calls count towards the budget.
func (g *generation) embedder(provider, model, baseURL, key string) (llm.Embedder, error) {
	e, err := g.models.Embedder(provider, model, baseURL, key)
	if err != nil {
		return nil, err
	}
	return g.budget.MeterEmbedder(e), nil
}
