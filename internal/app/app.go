// Package app wires Chela's parts into a running whole, and holds no rules of its own.
// features.go lists what there is.
package app

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/automation/workflow"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/data/logfile"
	"github.com/chela-agent/chela/internal/data/mirror"
	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/engine/intake"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/socket"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/shell"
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
	// Restore, if set, has the App closed, a backup restored and another App started, whose
	// Restored says how that went. It reports whether it has taken the order.
	Restore  func(backup.Order) bool
	Restored *backup.Outcome
	// Rest, if set, is called whenever work has paused.
	Rest func()
	// Alone keeps the process from joining other nodes, for tests on a fake clock.
	Alone  bool
	Extras Extras
	// Dial is a command that connects to the network and address which follow it, for trying the sandbox.
	Dial []string
	// Network replaces the host's network, in tests.
	Network feature.Network
}

// Extras are what a program that embeds Chela adds to it.
type Extras struct {
	// Features follow the built-in ones and the plugins.
	Features  []feature.Feature
	Grants    []policy.Grant
	Workflows []*workflow.Workflow
	// Models stand in for the protocols of the models that they name.
	Models   map[string]func(llm.Info) llm.Model
	Channels []OwnChannel
	Files    func(store.Space) backend.Folder
	Bus      bus.Broker
	OnStart  []func(context.Context) error
	OnStop   []func(context.Context)
	// Opened, if set, is given an App that has started.
	Opened func(*App)
}

// An OwnChannel is a chat service that no config describes.
type OwnChannel struct {
	Name     string
	Settings *channel.Config
	Adapter  chat.Channel
}

// An App is a running Chela. Its fields last for as long as the process runs. All that the
// config can change is in its current [generation].
type App struct {
	// authors knows who is changing the config.
	authors config.Authors

	options Options
	lock    *home.Lock
	started time.Time

	secrets    *secret.Redactor
	log        *logfile.Log
	db         *store.DB
	http       *http.Client
	activity   *activity.Monitor
	mirror     *mirror.Mirror
	jobs       *shell.Jobs
	broker     bus.Broker // It is nil if requests go straight to the inbox.
	port       *gateway.Port
	client     *rpc.Client
	hub        *socket.Hub
	dispatcher *dispatch.Dispatcher

	current atomic.Pointer[generation]
	// listeners are those of the current generation's features.
	listeners *store.Subscription
	ready     atomic.Bool
	// refusal is why the config's files are not in force, if they are not.
	refusal atomic.Pointer[string]

	// changing is held through a reload or a shutdown. A test's fake clock can wait on a
	// channel, which it cannot on a mutex.
	changing chan struct{}
	closed   bool
	// closers undo what has been opened, and run in reverse.
	closers []func(context.Context)
	// stopServing and stopWatching are nil until the start has come that far.
	stopServing  func(context.Context)
	stopWatching func()
}

// Client returns a client with the owner's rights.
func (a *App) Client() *rpc.Client { return a.client }

// Intake returns where messages go in now.
func (a *App) Intake() *intake.Intake { return a.current.Load().intake }

// Dispatcher returns what runs them.
func (a *App) Dispatcher() *dispatch.Dispatcher { return a.dispatcher }

// Serving reports whether the process is a gateway.
func (a *App) Serving() bool { return a.options.Serve }
