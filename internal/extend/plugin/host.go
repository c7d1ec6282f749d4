package plugin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// A Spec is an enabled plugin.
type Spec struct {
	ID     string            `json:"id"`
	Dir    string            `json:"dir"`
	Entry  string            `json:"entry"`
	Hooks  map[string]string `json:"hooks"`
	Config codec.Raw         `json:"config"`
}

// Options configure a [Host].
type Options struct {
	// Rebuild has the features built anew, and returns once they are in force.
	Rebuild    func() error
	Log        *slog.Logger
	Home, Node string
	// Env is all of the sidecar's environment.
	Env   []string
	Specs []Spec
	// Config is what plugins see of Chela's.
	Config codec.Raw
	// Agent and Workspace are those of the default agent.
	Agent, Workspace string
	// Model returns a model by name, or else the turn's.
	Model func(t *turn.Turn, name string) (llm.Model, error)
	// Changed is called when plugins have registered something new. It must not block.
	Changed func()
	// HookTimeout is how long a hook or a ping may take.
	HookTimeout time.Duration
}

// A Host keeps the sidecar running.
type Host struct {
	Options
	peer      atomic.Pointer[peer]
	catalog   atomic.Pointer[[]Catalog]
	lastError atomic.Pointer[error]
	serving   atomic.Bool
	// turns holds those that run, by id, and receivers the channels that listen.
	turns, receivers sync.Map
	// transfers holds the files that are on their way to or from a channel, by id.
	transfers sync.Map
	// prompts holds what plugins have changed of the prompt, for each turn that is being answered.
	prompts sync.Map

	stop context.CancelFunc
	done chan struct{}
}

// A Catalog is what one plugin has registered.
type Catalog struct {
	ID    string `json:"id"`
	Error string `json:"error,omitzero"`
	Tools []struct {
		Name        string    `json:"name"`
		Description string    `json:"description"`
		Parameters  codec.Raw `json:"parameters,omitzero"`
		ReadOnly    bool      `json:"readOnly"`
	} `json:"tools"`
	Commands []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Open        bool   `json:"open"`
	} `json:"commands"`
	Routes []struct {
		Path   string `json:"path"`
		Prefix bool   `json:"prefix"`
		Open   bool   `json:"open"`
	} `json:"routes"`
	Channels []ChannelOffer `json:"channels"`
	Methods  []string       `json:"methods"`
	Hooks    []string       `json:"hooks"`
	// Listens says that it wants the events of turns.
	Listens     bool     `json:"listens"`
	Unsupported []string `json:"unsupported"`
}

const (
	// loadTime bounds the loading of all plugins, and startWait how long a start waits for it.
	loadTime, startWait = 2 * time.Minute, 20 * time.Second
	maxRestartPause     = time.Minute
)

// Start starts the sidecar, and returns once its plugins have loaded or it has failed.
func Start(o Options) *Host {
	h := &Host{Options: o, done: make(chan struct{})}
	h.catalog.Store(new([]Catalog))
	var ctx context.Context
	ctx, h.stop = context.WithCancel(context.Background())
	tried := make(chan struct{})
	go h.supervise(ctx, sync.OnceFunc(func() { close(tried) }))
	select {
	case <-tried:
	case <-time.After(startWait):
	}
	return h
}

// Run runs plugins in a process of their own until use returns. If that process fails, use's context
// ends, and it is not started again.
func Run(ctx context.Context, o Options, use func(context.Context, *Host) error) error {
	h := &Host{Options: o}
	h.catalog.Store(new([]Catalog))
	ctx, end := context.WithCancelCause(ctx)
	loaded := make(chan struct{})
	var running sync.WaitGroup
	defer running.Wait()
	defer end(errors.New("the plugin has stopped"))
	running.Go(func() { end(h.runOnce(ctx, func() { close(loaded) })) })
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-loaded:
	}
	for _, c := range h.Catalog() {
		if c.Error != "" {
			return fmt.Errorf("the plugin %s did not load: %s", c.ID, c.Error)
		}
	}
	return use(ctx, h)
}

// runOnce runs the sidecar until it fails or ctx ends.
func (h *Host) runOnce(ctx context.Context, loaded func()) error {
	return h.runProcess(ctx, func(ctx context.Context, conn net.Conn, lines *bufio.Scanner) error {
		p := newPeer(ctx)
		var served sync.WaitGroup
		served.Go(func() { p.serve(conn, lines, h.handle) })
		defer served.Wait()
		p.end(h.loadAndPing(p, loaded))
		h.peer.Store(nil)
		return context.Cause(p.ctx)
	})
}

func (h *Host) stateDir() string { return filepath.Join(h.Home, Folder, ".state") }

func (h *Host) supervise(ctx context.Context, tried func()) {
	defer close(h.done)
	for failures := 1; ; failures++ {
		began := time.Now()
		err := h.runOnce(ctx, tried)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > 2*maxRestartPause {
			failures = 1
		}
		pause := backoff.Delay(failures, time.Second, maxRestartPause)
		h.lastError.Store(&err)
		h.Log.Error("the plugins are down, and will be started again", "in", pause, "error", err)
		tried()
		if backoff.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// loadAndPing loads the plugins, and pings until there is no answer.
func (h *Host) loadAndPing(p *peer, loaded func()) error {
	ctx, cancel := context.WithTimeoutCause(p.ctx, loadTime, errors.New("the plugins did not finish loading"))
	defer cancel()
	var catalog []codec.Raw
	err := p.call(ctx, "load", struct {
		Specs    []Spec      `json:"specs"`
		Config   codec.Raw   `json:"config"`
		StateDir string      `json:"stateDir"`
		Context  callContext `json:"context"`
	}{h.Specs, h.Config, h.stateDir(), h.contextOf(nil)}, &catalog)
	if err != nil {
		return err
	}
	h.peer.Store(p)
	h.lastError.Store(nil)
	h.setCatalog(catalog)
	loaded()
	if h.serving.Load() {
		h.begin()
	}
	for backoff.Sleep(p.ctx, h.HookTimeout) == nil {
		ctx, cancel := context.WithTimeoutCause(p.ctx, 2*h.HookTimeout, errors.New("the plugins' process hangs"))
		err := p.call(ctx, "ping", struct{}{}, nil)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// setCatalog reads each plugin's entry apart, so that a mistake in one fails no other.
func (h *Host) setCatalog(entries []codec.Raw) {
	catalog := make([]Catalog, len(entries))
	for i, entry := range entries {
		if err := codec.Unmarshal(entry, &catalog[i]); err != nil {
			// The id comes first, so it has been decoded all the same.
			catalog[i] = Catalog{ID: catalog[i].ID, Error: "it has registered a value of the wrong type: " + err.Error()}
		}
	}
	if before := h.catalog.Swap(&catalog); h.serving.Load() && !reflect.DeepEqual(*before, catalog) {
		h.Changed()
	}
}

// Catalog returns what the plugins have registered, as last heard.
func (h *Host) Catalog() []Catalog { return *h.catalog.Load() }

// Trouble says why the sidecar is down, or returns nil.
func (h *Host) Trouble() error {
	if h.peer.Load() != nil {
		return nil
	}
	return *cmp.Or(h.lastError.Load(), new(errors.New("the plugins are starting")))
}

// Serve starts the plugins' services, now and after each restart. built is the catalog
// from which the caller was built.
func (h *Host) Serve(built []Catalog) {
	if !h.serving.Swap(true) {
		h.begin()
	}
	if !reflect.DeepEqual(built, h.Catalog()) {
		h.Changed()
	}
}

func (h *Host) begin() {
	h.notify("start", struct{}{})
	h.Observe("gateway_start", nil, event{})
}

// Close gives services a moment to stop, and ends the sidecar.
func (h *Host) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), h.HookTimeout)
	defer cancel()
	if h.serving.Load() {
		// The process is about to end, so failures are ignored.
		_, _ = h.fire(ctx, nil, false, event{}, "gateway_stop")
		_ = h.call(ctx, "stop", struct{}{}, nil)
	}
	h.stop()
	<-h.done
	return nil
}

// call fails at once while the sidecar is down.
func (h *Host) call(ctx context.Context, method string, params, result any) error {
	p := h.peer.Load()
	if p == nil {
		return cmp.Or(h.Trouble(), errors.New("the plugins have only just started"))
	}
	return p.call(ctx, method, params, result)
}

func (h *Host) notify(method string, params any) {
	if p := h.peer.Load(); p != nil {
		p.notify(method, params)
	}
}
