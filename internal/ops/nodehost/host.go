package nodehost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/tools/shell"
)

// Options configure a [Host].
type Options struct {
	// Host has Chela's home on this machine, and the user's variables.
	setting.Host
	Settings Settings
	// Say tells the person at this machine what happens.
	Say func(format string, args ...any)
	// Dialer and Level replace the machine's network and sandbox, in tests.
	Dialer netguard.Dialer
	Level  sandbox.Level
}

// A Host is a node with its policy.
type Host struct {
	Options
	url, dir string
	policy   wire.Policy
	// hidden stays out of reach even beneath a granted folder.
	hidden   []string
	sandbox  *sandbox.Sandbox
	notifier string
	handlers map[string]handler
	journal  journal
}

// A handler carries out a command. Its error is a refusal, after which nothing has happened.
type handler func(ctx context.Context, params []byte) (payload any, err error)

func typed[Params, Payload any](f func(context.Context, Params) (Payload, error)) handler {
	return func(ctx context.Context, raw []byte) (any, error) {
		var params Params
		if err := codec.Unmarshal(raw, &params); err != nil {
			return nil, fmt.Errorf("invalid parameters: %w", err)
		}
		return f(ctx, params)
	}
}

// New checks the settings, and works out what the node offers. It does not connect.
func New(o Options) (h *Host, err error) {
	h = &Host{Options: o, dir: filepath.Join(o.Home, Folder), hidden: append(shell.LoginFiles(o.Host), o.Home)}
	h.Dialer, h.journal.dir = cmp.Or[netguard.Dialer](o.Dialer, &net.Dialer{}), filepath.Join(h.dir, "calls")
	h.url, err = socketURL(o.Settings.Gateway)
	if err := errors.Join(err, h.Settings.check()); err != nil {
		return nil, err
	}
	if err := h.makePolicy(); err != nil {
		return nil, err
	}
	if _, err := h.client(); err != nil {
		return nil, err
	}
	exec := shell.Config{Sandbox: cmp.Or(string(o.Level), "auto")}
	exec.Limits.SetDefaults()
	h.sandbox = exec.NewSandbox(o.Host, nil)
	h.handlers = map[string]handler{wire.Fetch: typed(h.fetch), wire.List: typed(h.list)}
	if h.runsCommands() {
		h.handlers[wire.Run] = typed(h.run)
	}
	if h.notifier = h.findNotifier(); h.notifier != "" {
		h.handlers[wire.Notify] = typed(h.notify)
	}
	return h, nil
}

func (h *Host) makePolicy() (err error) {
	s := h.Settings
	h.policy = wire.Policy{Unconfined: s.Commands == Unconfined, Folder: filepath.Join(h.dir, "work"), Read: h.Paths(s.Read), Write: h.Paths(s.Write)}
	for _, host := range s.Hosts {
		h.policy.Hosts = append(h.policy.Hosts, string(host))
	}
	for _, addresses := range s.Ranges {
		h.policy.Hosts = append(h.policy.Hosts, string(addresses))
	}
	for _, dir := range slices.Concat(h.policy.Read, h.policy.Write) {
		err = errors.Join(err, h.checkGrant(dir))
	}
	return errors.Join(err, os.MkdirAll(h.policy.Folder, 0o700))
}

func (h *Host) checkGrant(dir string) error {
	resolved := resolve(dir)
	switch info, err := os.Stat(dir); {
	case resolved == filepath.Dir(resolved) || sandbox.Within(resolved, "/proc"):
		return fmt.Errorf("%s cannot be granted, since it shows the memory of programs; grant the folders that are needed", dir)
	case slices.ContainsFunc(h.hidden, func(hidden string) bool { return sandbox.Within(resolved, resolve(hidden)) }):
		return fmt.Errorf("%s holds keys, and cannot be granted", dir)
	case h.redirectable(dir):
		return fmt.Errorf("a command could make %s lead anywhere, since it is missing or behind a link in a folder that commands change; grant the real folder", dir)
	case err != nil:
		// It may be on a disk that comes later.
		h.Say("The granted folder %s cannot be opened now: %v", dir, err)
	case !info.IsDir():
		return fmt.Errorf("%s is a file; grant a folder", dir)
	}
	return nil
}

// redirectable reports whether a command could put a link of its own on the way to a folder.
func (h *Host) redirectable(dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Lstat(dir)
		if (err != nil || info.Mode()&fs.ModeSymlink != 0) && h.writable(filepath.Dir(dir)) {
			return true
		}
	}
	return false
}

func (h *Host) writable(path string) bool {
	return slices.ContainsFunc(h.policy.Write, func(dir string) bool { return sandbox.Within(resolve(path), resolve(dir)) })
}

// resolve returns a path without its links, or as it is if it leads nowhere.
func resolve(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, filepath.Clean(path))
}

func (h *Host) runsCommands() bool {
	if h.Settings.Commands != Sandboxed {
		return h.Settings.Commands == Unconfined
	}
	level, refused := h.sandbox.Detect()
	if level == sandbox.None {
		h.Say("This machine has no sandbox, so it runs no commands. `chela doctor` says how to get one; `--commands unconfined` runs them without, each after the owner's yes.")
		if refused != nil {
			h.Say("%v", refused)
		}
	}
	return level != sandbox.None
}

// Offer returns what the node offers.
func (h *Host) Offer() machine.Offer {
	o := machine.Offer{Policy: &h.policy}
	for command := range h.handlers {
		o.Commands = append(o.Commands, command)
	}
	slices.Sort(o.Commands)
	return o
}

func (h *Host) name() string {
	name, _ := os.Hostname() // The gateway names a node that has no name.
	name, _, _ = strings.Cut(name, ".")
	return cmp.Or(h.Settings.Name, name)
}

// locate returns the whole path for one that the gateway has given.
func (h *Host) locate(path string) string {
	if user := h.Vars.Get("HOME"); user != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(user, path[1:])
	} else if !filepath.IsAbs(path) {
		return filepath.Join(h.policy.Folder, path)
	}
	return filepath.Clean(path)
}

// carryOut answers a request.
func (h *Host) carryOut(ctx context.Context, r wire.Request) wire.Result {
	do := func() wire.Result {
		payload, err := h.handlers[r.Command](ctx, []byte(cmp.Or(r.ParamsJSON, "{}")))
		data, encodeErr := codec.Marshal(payload)
		if err := cmp.Or(err, encodeErr); err != nil {
			return refusal("INVALID_REQUEST", err.Error())
		}
		return wire.Result{OK: true, PayloadJSON: string(data)}
	}
	switch {
	case h.handlers[r.Command] == nil:
		return refusal("UNAVAILABLE", "this node's own settings do not allow that command")
	case r.Command == wire.Fetch, r.Command == wire.List:
		return do()
	}
	return h.journal.once(r, do)
}

func refusal(code, message string) wire.Result {
	return wire.Result{Error: &wire.Error{Code: code, Message: message}}
}
