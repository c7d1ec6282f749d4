// Package app wires Chela's parts into a running whole. It is the only package
// that knows both the config and the adapters.
package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/activity"
	"github.com/chela-agent/chela/internal/approval"
	"github.com/chela-agent/chela/internal/budget"
	"github.com/chela-agent/chela/internal/canvas"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/command"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/dispatch"
	"github.com/chela-agent/chela/internal/heartbeat"
	"github.com/chela-agent/chela/internal/home"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/memory"
	"github.com/chela-agent/chela/internal/middleware"
	"github.com/chela-agent/chela/internal/policy"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/schedule"
	"github.com/chela-agent/chela/internal/secret"
	"github.com/chela-agent/chela/internal/sessions"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/toolbox"
	"github.com/chela-agent/chela/internal/toolbox/browser"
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

// An App is a running Chela.
type App struct {
	Options
	lock    *home.Lock
	started time.Time
	log     *slog.Logger
	secrets *secret.Redactor
	db      *store.DB
	http    *http.Client

	activity *activity.Monitor
	ready    atomic.Bool

	zone *time.Location
	// configProblems are faults of the config that need not stop the start.
	configProblems []string

	budget     *budget.Budget
	providers  *provider.Registry
	policy     *policy.Tools
	approvals  *approval.Desk
	sessions   *sessions.Keeper
	memory     *memory.Memory
	browser    *browser.Browser
	canvas     *canvas.Canvas
	gate       *toolbox.Gate
	skills     skillShelves
	agents     []*agentParts // the default one first
	accounts   []*channel.Account
	scheduler  *schedule.Scheduler
	hearts     map[string]*heartbeat.Heart // by agent
	routes     *dispatch.Routes
	dispatcher *dispatch.Dispatcher
	intake     *dispatch.Intake
	methods    rpc.Table
	client     *rpc.Client

	// What the features add, before the gate and the agents are built from it.
	tools []*tool.Tool
	// toolSources have the tools that come and go.
	toolSources []toolbox.Source
	slash       []command.Command
	// sections add to the system prompt. See [prompt.Builder].
	sections []func(*turn.Turn) string
	// wrappers surround the agent, inside the built-in middleware.
	wrappers    []middleware.Middleware
	interpreter middleware.Middleware
	// httpRoutes are served beside the API, by pattern.
	httpRoutes map[string]http.Handler
	// clocks run for as long as a gateway serves.
	clocks []func(context.Context)
	// checks list what the owner should fix.
	checks []func() []string
	// beforeCompaction gets the text of history that is about to be summarized.
	beforeCompaction func(ctx context.Context, t *turn.Turn, model llm.Model, transcript string) error

	// closers undo the steps of Start, and run in reverse.
	closers []func(context.Context)
	once    sync.Once
}

// Start brings Chela up in a home folder. It takes the lock over, also on failure.
func Start(lock *home.Lock, o Options) (*App, error) {
	if o.Network == nil {
		o.Network = &hostNetwork{net.Dialer{Timeout: 20 * time.Second}}
	}
	a := &App{Options: o, lock: lock, started: time.Now(), secrets: &secret.Redactor{}, methods: rpc.Table{}, httpRoutes: map[string]http.Handler{}}
	a.zone = o.Config.Zone()
	a.openLog()
	a.closeWith(lock.Release)
	// The order is that of dependence. In reverse it is that of a clean shutdown:
	// take nothing new, finish turns, send replies, close the database.
	for _, step := range []func() error{
		a.openStore,
		a.watchActivity,
		a.auditConfig,
		a.openHTTPClient,
		a.startLocalModel,
		a.buildBudget,
		a.buildProviders,
		a.buildPolicy,
		a.buildRoutes,
		a.addFiles,
		a.addShell,
		a.addMemory,
		a.addWeb,
		a.addBrowser,
		a.addSkills,
		a.addCanvas,
		a.addCron,
		a.addHeartbeats,
		a.addHooks,
		a.addSubagents,
		a.addScripts,
		a.buildGate,
		a.buildAgents,
		a.buildChannels,
		a.startMirror,
		a.startOutboxes,
		a.startServing,
		a.serveCanvas,
		a.serveBrowserControl,
		a.resume,
		a.becomeReady,
	} {
		if err := step(); err != nil {
			a.Close(context.Background())
			return nil, errors.New(a.secrets.Redact(err.Error()))
		}
	}
	return a, nil
}

// Client returns a client with the owner's rights.
func (a *App) Client() *rpc.Client { return a.client }

// Close shuts down. Accepted work gets gateway.shutdownSeconds to finish, or until
// ctx ends; what is left resumes at the next start.
func (a *App) Close(ctx context.Context) {
	a.once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(a.Config.Gateway.ShutdownSeconds)*time.Second)
		defer cancel()
		for _, closer := range slices.Backward(a.closers) {
			closer(ctx)
		}
	})
}

func (a *App) onClose(closer func(context.Context)) { a.closers = append(a.closers, closer) }

func (a *App) closeWith(closer func() error) {
	a.onClose(func(context.Context) {
		if err := closer(); err != nil {
			a.log.Error("cannot shut down cleanly", "error", err)
		}
	})
}

// spawn runs f until the app closes.
func (a *App) spawn(f func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	a.onClose(func(context.Context) {
		cancel()
		running.Wait()
	})
}

func (a *App) openStore() (err error) {
	if a.db, err = store.Open(filepath.Join(a.Config.Home, store.FileName)); err == nil {
		a.closeWith(a.db.Close)
	}
	return err
}

func (a *App) openHTTPClient() error {
	a.http = &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: a.Network.DialContext, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 20 * time.Second,
	}}
	a.onClose(func(context.Context) { a.http.CloseIdleConnections() })
	return nil
}
