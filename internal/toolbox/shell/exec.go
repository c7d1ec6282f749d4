// Package shell is the tool that runs commands.
package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/netguard"
	"github.com/chela-agent/chela/internal/sandbox"
	"github.com/chela-agent/chela/internal/sandbox/proxy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure the exec tool.
type Options struct {
	Sandbox *sandbox.Sandbox
	// Timeout applies to a command that names none.
	Timeout time.Duration
	// OutputBytes is how much of a command's output is kept.
	OutputBytes int
	// Homes is where each working folder gets a $HOME, which keeps tools' caches.
	Homes string

	Guard *netguard.Guard
	// Hosts are patterns for the hosts that need no approval.
	Hosts []string
	// Granted reports whether the owner has given a turn a grant.
	Granted func(t *turn.Turn, grant string) bool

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
	Command  string            `json:"command"`
	Workdir  string            `json:"workdir,omitzero"`
	Env      map[string]string `json:"env,omitzero"`
	Timeout  float64           `json:"timeout,omitzero" jsonschema:"seconds"`
	Elevated bool              `json:"elevated,omitzero" jsonschema:"run outside the sandbox; asks the owner"`
}

type shell struct {
	Options
	authority func() (*proxy.Authority, error)
}

// Tools returns the exec tool.
func Tools(o Options) []*tool.Tool {
	s := &shell{o, sync.OnceValues(proxy.NewAuthority)}
	exec := tool.New("exec", "Run a shell command in a sandbox that sees only the working folder and installed programs.", s.exec)
	exec.Needs = tool.Typed(s.needs)
	return []*tool.Tool{exec}
}

// A job is one call, as both its needs and its run see it.
type job struct {
	execArgs
	Extras
	turn   *turn.Turn
	script script
	level  sandbox.Level
	// outside says why the command runs unconfined, if it does.
	outside string
}

func (s *shell) plan(t *turn.Turn, args execArgs) (*job, error) {
	j := &job{execArgs: args, turn: t, script: parse(args.Command)}
	if !filepath.IsAbs(j.Workdir) {
		j.Workdir = filepath.Join(t.Dir, j.Workdir)
	}
	switch j.level, _ = s.Sandbox.Detect(); {
	case j.Elevated:
		j.outside = "outside the sandbox"
	case j.level == sandbox.None:
		j.outside = "without a sandbox, since this host has none"
	case !j.level.Proxied() && j.script.usesNetwork():
		j.outside = "outside the sandbox, which has no network on this host"
	}
	if t.Role == turn.Owner {
		j.Extras = s.Owner(t)
	} else if j.outside != "" {
		return nil, fmt.Errorf("this command would run %s, and only the owner's may", j.outside)
	}
	return j, nil
}

func (s *shell) exec(ctx context.Context, t *turn.Turn, args execArgs) (string, error) {
	j, err := s.plan(t, args)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(j.Workdir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the workdir %s is not a folder; create it or leave it out", j.Workdir)
	}
	timeout := s.Timeout
	if args.Timeout > 0 {
		timeout = time.Duration(min(args.Timeout, 86_400) * float64(time.Second))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the command was killed after %s; pass a longer timeout if it needs one", timeout))
	defer cancel()
	out := &capture{limit: s.OutputBytes}
	c := sandbox.Command{Args: s.Sandbox.Shell(j.Command), Workspace: t.Dir, Dir: j.Workdir, Env: args.Env, Stdout: out, Stderr: out}
	if j.outside != "" {
		c.Unconfined = true
		if j.script.usesNetwork() { // all that can be known without the proxy
			t.Untrusted.Store(true)
		}
		err := s.Sandbox.Run(ctx, c)
		return out.String(), err
	}

	way, err := s.confine(&c, j)
	if err != nil {
		return "", err
	}
	err = s.Sandbox.Run(ctx, c)
	if way.Received() {
		t.Untrusted.Store(true)
	}
	if refused := way.Refused(); len(refused) > 0 && ctx.Err() == nil {
		return out.String(), &tool.Blocked{Needs: hostNeeds(refused), Err: err}
	}
	return out.String(), err
}

// confine gives a command its folders, keys and proxy.
func (s *shell) confine(c *sandbox.Command, j *job) (way *proxy.Proxy, err error) {
	if c.Home, err = s.home(j.turn.Dir); err != nil {
		return nil, errors.Join(errors.New("cannot set up the command's home folder"), err)
	}
	c.Read, c.Write, c.Frozen = j.Read, j.Write, append(instructions(j.turn.Dir), j.Frozen...)
	c.Env = map[string]string{}
	maps.Copy(c.Env, j.Extras.Env)
	way = &proxy.Proxy{Guard: s.Guard, Keys: j.Keys, Allow: func(host string) bool { return s.listed(host) || s.Granted(j.turn, tool.HostGrant(host)) }}
	if j.level == sandbox.Seatbelt { // whose proxy is on the host's own loopback
		way.Password = rand.Text()
	}
	if len(j.Keys) > 0 {
		if way.Authority, err = s.authority(); err != nil {
			return nil, err
		}
		c.Trust = way.Authority.PEM
	}
	for _, key := range j.Keys {
		c.Env[key.Name] = key.Placeholder()
	}
	maps.Copy(c.Env, j.execArgs.Env)
	c.Proxy, c.ProxyPassword = way.Serve, way.Password
	return way, nil
}
