// Package shell is the tools that run commands.
package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/shell/screen"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure the tools.
type Options struct {
	Sandbox *sandbox.Sandbox
	// Timeout applies to a command that names none.
	Timeout time.Duration
	// OutputBytes is how much of a command's output is kept.
	OutputBytes int
	// Homes is where each working folder gets a $HOME, which keeps tools' caches.
	Homes string
	// ChelaHome is the folder on which `chela` works as a command outside the sandbox.
	ChelaHome string

	// Jobs keeps the commands that go on in the background.
	Jobs *Jobs
	// Previews is where the owner sees their servers.
	Previews PreviewHost
	// Undo, if set, records what commands change.
	Undo *undo.Keeper
	// Origins, if set, follows the commands whose reads and changes Undo cannot see.
	Origins *origin.Keeper

	Guard *netguard.Guard
	// Hosts are patterns for the hosts that need no approval.
	Hosts []string
	// Granted reports whether the owner has given a turn a grant.
	Granted func(t *turn.Turn, grant string) bool
	// Keep keeps a need's grant for the turn's conversation. Spend forgets one, and reports whether it was there.
	Keep  func(*turn.Turn, tool.Need)
	Spend func(t *turn.Turn, grant string) bool

	// Vars are the gateway's variables, of which a few lead to the owner's logins.
	Vars setting.Vars
	// Programs are those that the owner is logged in to.
	Programs map[string]Program
	// NameOf returns the name of a turn's sender, for their commits.
	NameOf func(*turn.Turn) string

	// Nodes runs the commands that are for another machine. PreferNode makes that the owner's default.
	Nodes      Nodes
	PreferNode bool

	// Grants may be nil.
	Grants *backend.Grants
	// Owner returns what only the owner's commands get.
	Owner func(*turn.Turn) Extras
}

// Extras are what a sandboxed command has besides its working folder.
type Extras struct {
	Read, Write []string
	// Frozen paths cannot be changed, even in a writable folder.
	Frozen []string
	Env    map[string]string
	Keys   []proxy.Key
}

type execArgs struct {
	Command    string            `json:"command"`
	Workdir    string            `json:"workdir,omitzero"`
	Env        map[string]string `json:"env,omitzero"`
	Timeout    float64           `json:"timeout,omitzero" jsonschema:"seconds"`
	Elevated   bool              `json:"elevated,omitzero" jsonschema:"run outside the sandbox; asks the owner"`
	Background bool              `json:"background,omitzero" jsonschema:"return at once with a job for the process tool"`
	YieldMs    float64           `json:"yieldMs,omitzero" jsonschema:"become a job after this long"`
	PTY        bool              `json:"pty,omitzero"`
	Node       string            `json:"node,omitzero" jsonschema:"run on this paired machine"`
	Host       string            `json:"host,omitzero" jsonschema:"node or gateway"`
}

type shell struct {
	Options
	authority func() (*proxy.Authority, error)
	gitConfig hostConfig
}

// Tools returns the tools exec and process.
func Tools(o Options) []*tool.Tool {
	s := &shell{Options: o, authority: sync.OnceValues(proxy.NewAuthority)}
	exec := tool.New("exec", "Run a shell command in a sandbox that sees only your folders and installed programs.", s.exec)
	exec.Shown = []string{"command", "timeout", "elevated", "background"}
	exec.Synonyms = map[string]string{"cwd": "workdir", "working_directory": "workdir", "cmd": "command"}
	exec.Class, exec.Needs = tool.Undoable, tool.Typed(s.needs)
	return []*tool.Tool{exec, s.processTool()}
}

// maxCommandBytes is about what Linux takes as one argument. It also bounds the parser's depth.
const maxCommandBytes = 128 << 10

// A job is one call, as both its needs and its run see it.
type job struct {
	execArgs
	Extras
	turn   *turn.Turn
	script script
	level  sandbox.Level
	// outside says why the command runs unconfined, if it does.
	outside string
	// login is set if the command is a call of a logged-in program.
	login *loggedInCall
}

func (s *shell) plan(t *turn.Turn, args execArgs) (*job, error) {
	if len(args.Command) > maxCommandBytes {
		return nil, fmt.Errorf("the command is longer than %d KiB; write it to a file, and run that", maxCommandBytes>>10)
	}
	j := &job{execArgs: args, turn: t, script: parse(args.Command)}
	j.Workdir = s.Grants.Whole(t, j.Workdir)
	j.level, _ = s.Sandbox.Detect()
	switch {
	case j.Elevated:
		j.outside = "outside the sandbox"
	case j.level == sandbox.None:
		j.outside = "without a sandbox, since this host has none"
	}
	if t.Role == turn.Owner {
		j.Extras = s.Owner(t)
	} else if j.outside != "" {
		return nil, fmt.Errorf("this command would run %s, and only the owner's may", j.outside)
	}
	j.login = s.loggedInCall(j)
	return j, s.addGrants(j)
}

// A launch is a job that is ready to start.
type launch struct {
	*job
	command sandbox.Command
	timeout time.Duration
	// egress is the command's way to the network. It is nil outside the sandbox.
	egress *proxy.Proxy
	// git is nil unless the command's git has the person's logins.
	git  *gitAccess
	undo *undo.Keeper
	// journal has what the command changes. It may be nil.
	journal *undo.Journal
	// findWritten takes its place for the origins of files, if the command gives no events.
	findWritten func() error
}

func (s *shell) prepare(ctx context.Context, t *turn.Turn, args execArgs) (*launch, error) {
	if strings.TrimSpace(args.Command) == "" {
		return nil, errors.New("the command is empty; say what to run")
	}
	j, err := s.plan(t, args)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(j.Workdir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the workdir %s is not a folder; create it or leave it out", j.Workdir)
	}
	l := &launch{job: j, undo: s.Undo, timeout: s.Timeout, command: sandbox.Command{Args: s.Sandbox.Shell(j.Command), Workspace: t.Dir, Dir: j.Workdir, Env: map[string]string{}}}
	if args.Timeout > 0 {
		l.timeout = time.Duration(min(args.Timeout, 86_400) * float64(time.Second))
	}
	if args.PTY {
		l.command.Env["TERM"] = "xterm"
	}
	l.command.Unconfined = j.outside != ""
	if l.command.Unconfined {
		l.command.Env[home.Variable] = s.ChelaHome
	} else {
		l.command.Env[home.SandboxVariable] = "1"
		err = s.enclose(ctx, l)
	}
	if err != nil {
		return nil, err
	}
	maps.Copy(l.command.Env, args.Env)
	return l, s.watch(l)
}

// watch has what a command reads and changes recorded.
func (s *shell) watch(l *launch) (err error) {
	c := &l.command
	if l.journal, err = s.Undo.Watch(l.turn, c, l.level, l.Command); err != nil {
		return err
	}
	if observe := c.Observe; observe != nil {
		c.Observe = func(event sandbox.FileEvent) {
			l.noteNetwork(l.turn)
			observe(event)
		}
	} else if s.Origins != nil {
		l.findWritten, err = s.Origins.Unseen(l.turn, l.Read, append([]string{c.Workspace}, l.Write...))
	}
	return err
}

// finish records what a command has changed, given how it ended.
func (l *launch) finish(ended error) error {
	l.noteNetwork(l.turn)
	err := l.journal.Close(ended != nil && !sandbox.Exited(ended))
	for _, repository := range l.git.pushedTo() {
		if l.undo != nil {
			err = errors.Join(err, l.undo.Lasting(l.turn, "pushed to "+repository.String()))
		}
	}
	if l.findWritten != nil {
		err = errors.Join(err, l.findWritten())
	}
	if err != nil {
		return errors.Join(ended, fmt.Errorf("the command has run, but its changes are not recorded yet: %w", err))
	}
	return ended
}

func (l *launch) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.timeout, fmt.Errorf("the command was killed after %s; pass a longer timeout if it needs one", l.timeout))
}

const networkSource = "what a command received from the network"

// untrusted reports whether the command's output may come from outside.
func (l *launch) untrusted() bool {
	if l.egress == nil {
		// Without the proxy, only the command's text can tell.
		return l.script.usesNetwork()
	}
	return l.egress.Received()
}

func (l *launch) noteNetwork(t *turn.Turn) {
	if l.untrusted() {
		t.Outside.Add(networkSource)
	}
}

func (l *launch) refusedHosts() []string {
	if l.egress == nil {
		return nil
	}
	return l.egress.Refused()
}

// refused returns all that the command has been refused.
func (l *launch) refused() []tool.Need {
	return append(hostNeeds(l.refusedHosts()), l.git.refused()...)
}

func (s *shell) exec(ctx context.Context, t *turn.Turn, args execArgs) (string, error) {
	if c, err := s.forNode(t, args); err != nil {
		return "", err
	} else if c != nil {
		return s.Nodes.Run(ctx, t, *c)
	}
	l, err := s.prepare(ctx, t, args)
	if err != nil {
		return "", err
	}
	// A turn that could not look after a job waits for the command instead.
	if (args.Background || args.YieldMs > 0) && t.MayUse(processName) {
		return s.background(ctx, t, l)
	}
	text, err := s.foreground(ctx, l)
	if sandbox.Exited(err) && l.outside == "" {
		text += cmp.Or(s.explainHidden(l.job), explainRefusal(l.job, text))
	}
	return text + s.loginAdvice(l.job), l.outcome(ctx, t, l.refused(), err)
}

func (s *shell) foreground(ctx context.Context, l *launch) (string, error) {
	if l.PTY {
		p, err := s.start(l)
		if err != nil {
			return "", err
		}
		defer context.AfterFunc(ctx, func() { p.kill(context.Cause(ctx)) })()
		<-p.done
		return p.log.unread(), p.err
	}
	ctx, cancel := l.limit(ctx)
	defer cancel()
	out := newCapture(s.OutputBytes)
	shown := screen.New(out, false)
	// With one writer for both, the command gets one pipe, which keeps their order.
	l.command.Stdout, l.command.Stderr = shown, shown
	err := l.finish(s.Sandbox.Run(ctx, l.command))
	shown.Flush()
	_, _ = out.Write([]byte(shown.String())) // It does not fail.
	return noteRemnants(noteEncoding(out.String(), shown.Invalid() > 0), shown), err
}

// outcome tells the gate what the command's output brings with it.
func (l *launch) outcome(ctx context.Context, t *turn.Turn, refused []tool.Need, err error) error {
	l.noteNetwork(t)
	if len(refused) > 0 && ctx.Err() == nil {
		return &tool.Blocked{Needs: l.withCommand(refused), Err: err}
	}
	return err
}

// loopback names the [sandbox.Command.Session] of someone's commands. In a shared session each
// speaker has their own, since commands that share one can use each other's keys.
func loopback(by *turn.Authority) string {
	return fmt.Sprintf("%q %q %q %t", by.Session, by.User(), by.Role, by.Guest)
}

// enclose sets up all that a command has in the sandbox.
func (s *shell) enclose(ctx context.Context, l *launch) (err error) {
	if l.login != nil {
		if err := s.addToken(ctx, l.job); err != nil {
			return err
		}
	}
	if l.egress, err = s.confine(&l.command, l.job); err != nil {
		return err
	}
	if l.login != nil {
		return errors.Join(s.isolate(l), s.setUpGit(l, nil, inertGit...))
	}
	return errors.Join(s.giveRegistries(&l.command, l.job), s.setUpGit(l, tool.Met(ctx)))
}

func (s *shell) giveFolders(c *sandbox.Command, j *job) (err error) {
	if c.Home, err = s.home(j.turn.Dir); err == nil {
		err = s.linkGranted(c.Home, slices.Concat(j.Read, j.Write))
	}
	if err != nil {
		return errors.Join(errors.New("cannot set up the command's home folder"), err)
	}
	c.Read, c.Write, c.Frozen = j.Read, j.Write, append(instructions(j.turn.Dir), j.Frozen...)
	return nil
}

// confine gives a command its folders, keys and proxy.
func (s *shell) confine(c *sandbox.Command, j *job) (egress *proxy.Proxy, err error) {
	if err := s.giveFolders(c, j); err != nil {
		return nil, err
	}
	c.Session = loopback(&j.turn.Authority)
	j.turn.Outside.Add(s.Jobs.outsideOn(c.Session)...)
	maps.Copy(c.Env, j.Extras.Env)
	egress = &proxy.Proxy{Guard: s.Guard.For(j.turn.Role), Keys: j.Keys, Allow: func(host string) bool { return listed(s.Hosts, host) || s.Granted(j.turn, tool.HostGrant(host)) }}
	if j.level != sandbox.Namespaces {
		// The proxy is on the host's own loopback, where other programs reach it.
		egress.Password = rand.Text()
	}
	if len(j.Keys) > 0 {
		if egress.Authority, err = s.authority(); err != nil {
			return nil, err
		}
		c.Trust = egress.Authority.PEM
	}
	for _, key := range j.Keys {
		c.Env[key.Name] = key.Placeholder()
	}
	c.Proxy, c.ProxyPassword = egress.Serve, egress.Password
	return egress, nil
}
