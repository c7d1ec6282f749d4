package app

import (
	"cmp"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/automation/webhook"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/data/lists"
	"github.com/chela-agent/chela/internal/data/logfile"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/address"
	"github.com/chela-agent/chela/internal/gateway/dashboard"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/gateway/mcpserver"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/ops/manual"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/ops/setup"
	"github.com/chela-agent/chela/internal/personal/calendar"
	"github.com/chela-agent/chela/internal/personal/connect"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/personal/contacts"
	"github.com/chela-agent/chela/internal/personal/dav"
	"github.com/chela-agent/chela/internal/personal/mail"
	"github.com/chela-agent/chela/internal/personal/people"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox/checkup"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/browser"
	"github.com/chela-agent/chela/internal/tools/canvas"
	"github.com/chela-agent/chela/internal/tools/files"
	"github.com/chela-agent/chela/internal/tools/handover"
	"github.com/chela-agent/chela/internal/tools/making"
	"github.com/chela-agent/chela/internal/tools/nodes"
	"github.com/chela-agent/chela/internal/tools/pictures"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/tools/talk"
	"github.com/chela-agent/chela/internal/tools/web"
	"github.com/chela-agent/chela/internal/turn"
)

// addFeatures lists all that Chela has. The order is that of the tools in the prompt, of the
// commands in /help, and of the features' hooks.
func (g *generation) addFeatures() (err error) {
	a, c, env, roles := g.app, g.config, g.env, g.policy.Roles
	add := func(f feature.Feature) { err = cmp.Or(err, g.features.Add(f)) }
	addChecked := func(f feature.Feature, refusal error) {
		err = cmp.Or(err, refusal)
		add(f)
	}
	guard := netguard.New(env.Network, c.Tools.Exec.Network.AllowRanges)

	editor := config.Editor{
		Config: c, Redact: env.Secrets.Redact, Apply: a.applyEdit, Authors: &a.authors,
		KnowsModel: func(name string) bool { return g.models.Check(name, turn.Owner) == nil },
	}
	add(editor.Feature(env))
	add(feature.Feature{Problems: a.reloadProblems})

	// The path of a message.
	add(g.accounts.Feature())
	add(g.server.Feature())
	add(command.Feature(g.features.Status, command.Background{Commands: a.jobs.Running, Shared: env.DB.Shared()}))
	add(g.models.Feature(g.engine.Prompt))
	add(g.inbox.Feature())
	add(g.approvals.Feature())
	add(g.budget.Feature())
	add(g.keys.Feature())
	add(g.routes.Feature(roles))
	add(g.choices.Feature())
	add(g.engine.Feature())
	add(feature.Feature{Problems: func() []string { return g.policy.Problems(g.gate.Installed()) }})

	// Tools, and what is kept.
	add(g.refresher.Feature())
	add(g.undo.Feature(func(t *turn.Turn) []*tool.Tool { return g.gate.Allowed(t) }))
	add(g.origins.Feature())
	add(files.Feature(env, g.files, g.skills, g.origins))
	add(g.media.Feature())
	made := &handover.Handover{Media: g.media}
	if env.Serving {
		made.URL = cmp.Or(string(c.Gateway.PublicOrigin), a.port.URL)
	}
	add(made.Feature())
	add(making.Feature(made))
	add(pictures.Feature(g.models, g.budget, made))
	add(g.speech.Feature())
	elsewhere := nodes.New(g.machines, c.Tools.Exec, made, g.undo)
	add(elsewhere.Feature())
	addChecked(shell.Feature(env, c.Tools.Exec, elsewhere, g.files, a.jobs, g.undo, g.origins, g.skills, c.BackupFolders()))
	add(g.memory.Feature(c.Agents.Defaults.MemorySearch, c.Agents.Defaults.BootstrapMaxChars))
	add(g.memory.Learning(env, c.Agents.Defaults.MemorySearch.Enabled, c.Agents.Defaults.Learning, memory.LearningOptions{
		Files: g.files, Standing: g.routes.Standing, HasSkill: g.skills.Has, Quiet: g.quiet.Wait,
		Prepare: func(t *turn.Turn) error { return g.engine.Middleware.Prepare(t) },
	}))
	add(lists.Feature(env, lists.Options{Undo: g.undo, InHousehold: g.routes.InHousehold, MayUse: g.policy.Gives}))
	add(g.sessions.Feature(env, c.Session.Maintenance))
	add(web.Feature(env, c.Tools.Web, guard, g.found))
	add(browser.Feature(env, c.Browser, browser.Parts{Guard: guard, Found: g.found, Files: g.files, Servers: c.Tools.Exec.Servers(env, a.jobs), IsOwner: gateway.OwnerTokens(env.DB, g.routes, g.token)}))
	add(g.skills.Feature())
	add(canvas.Feature(env, c.Canvas, g.files, c.Gateway.Interface(), string(c.Gateway.PublicOrigin)))

	// Work that no person starts.
	connections := connection.New(env, c.Connections, g.routes, c.Session.IdentityLinks, config.SetVar)
	jobs, scheduler := schedule.Feature(env, c.Cron, schedule.Options{
		Undo: g.undo, Places: g.routes, Recipient: g.routes.Recipient, Addressee: g.routes.Addressee, Household: g.routes, Choices: g.choices,
		Roles: roles, Owners: g.routes.OwnerChats, CheckModel: g.models.Check, CheckWorkflow: g.workflows.Check, KeptFrom: connections.KeptFrom,
	})
	// This comes first, so that it sees the times with which the jobs end a reply.
	add(people.Feature(env, people.Options{
		Routes: g.routes, Roles: roles, Jobs: scheduler, ZoneInConfig: c.Agents.Defaults.UserTimezone != "", HomeZoneChanged: func() { go a.rebuild() },
	}))
	add(jobs)
	add(connections.Feature(connect.Try))
	items := dav.NewWriter(env, connections, g.undo)
	addChecked(calendar.Feature(env, connections, items, scheduler))
	addChecked(contacts.Feature(env, connections, items))
	addChecked(mail.Feature(env, connections, scheduler, g.undo, made))
	add(g.hearts.Feature())
	add(g.quiet.Feature())
	addChecked(webhook.Feature(env, c.Hooks, g.token, roles, g.routes, g.hearts))
	add(g.subagents.Feature())
	add(talk.Feature(env, talk.Options{Roles: roles, KeptFrom: connections.KeptFrom, Peers: g.subagents.Peers, Send: g.subagents.Send, Place: g.routes.Place, Recipient: g.routes.Recipient, Addressee: g.routes.Addressee, Abilities: g.routes.Abilities, Open: g.media.Open, Household: g.routes, Choices: g.choices}))
	add(script.Feature(c.Interpreter, g.scripts))
	add(g.workflows.Feature())

	// The ways in, and looking after it.
	add(device.Feature(env, g.machines))
	add(g.machines.Feature())
	add(dashboard.Feature(env, dashboard.Options{Local: a.port.URL, Public: string(c.Gateway.PublicOrigin), Routes: g.routes, Policy: g.policy}))
	add(address.Feature(env, c.Gateway, a.hub))
	add(mcpserver.Feature(g.server, g.memory, g.skills))
	add(setup.Feature(env, editor))
	add(g.settings(connections))
	add(manual.Feature())
	add(checkup.Feature(g.scripts.Sandbox.Options, c.Shares(), a.options.Dial))
	add(logfile.Feature(env))
	add(activity.Tracer{DB: env.DB, Price: g.budget.PriceOf(g.models.Describe), Redact: env.Secrets.Redact, Standing: g.routes.Standing, Publish: g.intake.Bus.Publish}.Feature())
	backups := backup.New(env, backup.Options{
		Config: c.Backup, Source: c.BackupSource(), Owners: g.routes.OwnerChats, Restart: a.options.Restore, Restored: a.options.Restored,
		Secrets: backup.Secrets{MaskedConfig: func() ([]byte, error) { return codec.MarshalIndent(c.Unexpanded()) }, Redact: env.Secrets.Redact},
	})
	add(backups.Feature())
	add((&monitor.Monitor{
		Env: env, Config: c, Server: g.server, Activity: a.activity, Backups: backups, Started: a.started, Ready: a.ready.Load,
		Problems: g.features.Problems, JobProblems: jobs.Problems,
	}).Feature())

	// What others add comes last, so that it can take no name of Chela's own.
	g.policy.SetBuiltin(g.features.Tools())
	add(mcp.Feature(env, c.AllMCPServers(), g.choices))
	add(g.plugins.Feature(plugin.Parts{Builtin: g.features, AddChannel: g.accounts.AddOwn, IsAdmin: g.server.IsAdmin}))
	for _, f := range a.options.Extras.Features {
		add(f)
	}
	return err
}

// found is [gate.Gate.Found] for tools, which are made before the gate is.
func (g *generation) found(t *turn.Turn, address string) (bool, error) {
	return g.gate.Found(t, address)
}

// addChannels adds the chat accounts of the program and of the config.
func (g *generation) addChannels() error {
	for _, own := range g.app.options.Extras.Channels {
		if err := g.accounts.AddOwn(own.Name, own.Settings, own.Adapter); err != nil {
			return err
		}
	}
	for _, service := range config.Services() {
		for _, account := range g.config.Accounts(service) {
			if err := g.accounts.Add(account); err != nil {
				return err
			}
		}
	}
	return nil
}
