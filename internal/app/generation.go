package app

import (
	"context"

	"github.com/chela-agent/chela/internal/automation/delegate"
	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/automation/quiet"
	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/automation/workflow"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/engine"
	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/engine/inbox"
	"github.com/chela-agent/chela/internal/engine/intake"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/safety/secrets"
	"github.com/chela-agent/chela/internal/speech"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/gate"
)

// A generation is Chela as one state of the config describes it. A changed config makes a new one.
type generation struct {
	app      *App
	config   *config.Config
	env      *feature.Env
	cache    *feature.Cache
	features *feature.Set
	// token is the gateway's.
	token string
	// stop ends the features' background work.
	stop func()

	// These are the parts that features need of each other.
	policy    *policy.Tools
	routes    *route.Routes
	choices   *choice.Choices
	models    *models.Catalog
	budget    *budget.Budget
	approvals *approval.Desk
	machines  *machine.Registry
	files     backend.Backend
	refresher *backend.Refresher
	undo      *undo.Keeper
	origins   *origin.Keeper
	plugins   *plugin.Plugins
	skills    *skill.Skills
	keys      *secrets.Keeper
	media     *media.Media
	speech    *speech.Speech
	memory    *memory.Memory
	sessions  *sessions.Keeper
	quiet     quiet.Hours
	hearts    heartbeat.Hearts
	subagents *delegate.Registry
	scripts   *script.Engine
	workflows *workflow.Runner

	// These are the path of a message. What they take from the features is set last.
	accounts *accounts.Runner
	server   *gateway.Server
	intake   *intake.Intake
	inbox    *inbox.Inbox
	engine   *engine.Engine
	gate     *gate.Gate
}

// newGeneration returns one that is yet to be built. previous may be nil.
func (a *App) newGeneration(c *config.Config, previous *generation) *generation {
	g := &generation{app: a, config: c, features: feature.NewSet(), cache: feature.NewCache(nil), stop: func() {}}
	if previous != nil {
		g.cache = feature.NewCache(previous.cache)
	}
	return g
}

// build must disturb nothing that runs, because the config may yet be refused.
func (g *generation) build() (err error) {
	a, c := g.app, g.config
	g.env = &feature.Env{
		Host: c.Host, DB: a.db, Log: a.log.Logger, Secrets: a.secrets, Network: a.options.Network, HTTP: a.http, Zone: c.Zone(),
		Serving: a.options.Serve, Port: a.port.Number, Agents: c.FeatureAgents(), MaxResultBytes: c.Tools.MaxResultBytes, Cache: g.cache,
	}
	if c.Agents.Defaults.UserTimezone == "" {
		owner, err := store.HomeZone.GetOrReset(a.db.Reader)
		if err != nil {
			return err
		}
		g.env.Zone, g.env.ZoneGuessed = g.env.ZoneOf(a.db.Reader, owner), owner == ""
	}
	if g.token, err = c.Gateway.Token(c.Home); err != nil {
		return err
	}
	a.secrets.Add(g.token, a.client.Token)
	for _, step := range []func() error{g.buildParts, g.beginPath, g.addFeatures, g.addChannels, g.completePath} {
		if err := step(); err != nil {
			return err
		}
	}
	return g.refresher.CatchUp()
}

// run starts the features' background work, listening to the channels among it.
func (g *generation) run() {
	for _, problem := range g.features.Problems() {
		g.env.Log.Warn(problem)
	}
	g.stop = g.features.Run(g.env.Serving)
}

// close closes the features, and what they hold that a successor does not. That may be nil.
func (g *generation) close(ctx context.Context, successor *generation) {
	g.features.Close(ctx)
	var kept *feature.Cache
	if successor != nil {
		kept = successor.cache
	}
	g.app.logFailure(g.cache.Close(kept))
}
