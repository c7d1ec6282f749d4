// Package app wires Chela's parts into a running whole. It is the only package
// that knows both the config and the adapters.
package app

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/data/mirror"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/engine/middleware"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/socket"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/browser"
	"github.com/chela-agent/chela/internal/tools/canvas"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure an [App].
type Options struct {
	Config *config.Config
	// Log receives the log.
	Log io.Writer
	// Serve makes the process a gateway: it listens on the configured port, connects
	// the channels and resumes unfinished work. Otherwise it only answers the command
	// that started it.
	Serve bool
	// Load, if set, reads the config again, and Watch has that done whenever its files change.
	Load  func() (*config.Config, error)
	Watch bool
	// Rest, if set, is called whenever work has paused.
	Rest func()
	// Alone keeps the process from joining other nodes, for tests on a fake clock.
	Alone  bool
	Extras Extras
	// Dial is a command that connects to the network and address which follow it, for trying the sandbox.
	Dial []string
	// Network replaces the host's network, in tests.
	Network Network
}

// A Network makes and takes connections.
type Network interface {
	Listen(network, address string) (net.Listener, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

type hostNetwork struct{ net.Dialer }

func (*hostNetwork) Listen(network, address string) (net.Listener, error) {
	return net.Listen(network, address)
}

// core is what lasts for as long as the process runs, whatever the config becomes.
type core struct {
	lock     *home.Lock
	started  time.Time
	log      *slog.Logger
	logLevel slog.LevelVar
	secrets  *secret.Redactor

	activity   *activity.Monitor
	ready      atomic.Bool
	broker     bus.Broker
	mirror     *mirror.Mirror
	jobs       *shell.Jobs
	listeners  []net.Listener
	publicPort int
	hub        *socket.Hub
	dispatcher *dispatch.Dispatcher
	client     *rpc.Client

	lifecycle
}

// An App is a running Chela, as one state of the config describes it. A changed
// config makes a new App on the same core, and turns under way finish with the old.
type App struct {
	*core
	Options
	generation
	db   *store.DB
	http *http.Client

	zone *time.Location
	// configProblems are faults of the config that need not stop the start.
	configProblems []string

	budget    *budget.Budget
	providers *provider.Registry
	policy    *policy.Tools
	approvals *approval.Desk
	sessions  *sessions.Keeper
	checkouts *backend.Checkouts // nil unless nodes keep their files in Postgres
	media     *media.Media
	memory    *memory.Memory
	browser   *browser.Browser
	canvas    *canvas.Canvas
	gate      *gate.Gate
	plugins   plugins
	skills    skillShelves
	agents    []*agentParts // the default one first
	accounts  []*channel.Account
	scheduler *schedule.Scheduler
	hearts    map[string]*heartbeat.Heart // by agent
	routes    *dispatch.Routes
	intake    *dispatch.Intake
	methods   rpc.Table
	api       *gateway.Server

	// What the features add, before the gate and the agents are built from it.
	tools []*tool.Tool
	// toolSources have the tools that come and go.
	toolSources []gate.Source
	slash       []command.Command
	// sections add to the system prompt. See [prompt.Builder].
	sections []func(*turn.Turn) string
	// wrappers surround the agent, inside the built-in middleware.
	wrappers    []middleware.Middleware
	interpreter middleware.Middleware
	// workflows names an agent's, and is nil while they are off.
	workflows func(agent string) []string
	// httpRoutes are served beside the API, by pattern.
	httpRoutes map[string]http.Handler
	// clocks run for as long as a gateway serves.
	clocks []func(context.Context)
	// checks list what the owner should fix.
	checks []func() []string
	// beforeCompaction gets the text of history that is about to be summarized.
	beforeCompaction func(ctx context.Context, t *turn.Turn, model llm.Model, transcript string) error
}

// The steps of a start, in the order of dependence. In reverse that is the order of a
// clean shutdown: take nothing new, finish turns, send replies, close the database.

// opening runs once.
func (a *App) opening() []step {
	return []step{a.runStartHooks, a.openStore, a.restWhenQuiet, a.watchActivity, a.openHTTPClient, a.startMirror, a.openJobs, a.openBroker, a.openPort}
}

// building runs for each config, and must disturb nothing that runs: the config may
// yet be refused.
func (a *App) building() []step {
	return []step{
		a.startLocalModel,
		a.buildBudget,
		a.buildProviders,
		a.buildPolicy,
		a.buildRoutes,
		a.startPlugins,
		a.openCheckouts,
		a.addFiles,
		a.addMedia,
		a.addShell,
		a.addMemory,
		a.addSessions,
		a.addWeb,
		a.addBrowser,
		a.addSkills,
		a.addCanvas,
		a.addCron,
		a.addHeartbeats,
		a.addHooks,
		a.addSubagents,
		a.addScripts,
		a.addMCP,
		a.addConfigMethods,
		a.addPlugins,
		a.addDashboard,
		a.addExtras,
		a.buildGate,
		a.buildAgents,
		a.buildChannels,
		a.buildAPI,
		a.useCheckouts,
		a.addPluginMethods,
	}
}

// sending runs once a config is in force, after that of the last one is undone.
func (a *App) sending() []step {
	return []step{a.auditConfig, a.startOutboxes, a.serveCanvas, a.serveBrowserControl, a.servePlugins}
}

// Client returns a client with the owner's rights.
func (a *App) Client() *rpc.Client { return a.client }

func (a *App) openHTTPClient() error {
	a.http = &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: a.Network.DialContext, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 20 * time.Second,
		ReadBufferSize: 1 << 10, WriteBufferSize: 1 << 10, // which each waiting turn holds, and bodies pass by
	}}
	a.onClose(func(context.Context) { a.http.CloseIdleConnections() })
	return nil
}
