// Package sandbox runs programs under the kernel's confinement.
//
// On Linux the confinement is set up by a supervisor, which is this same program started
// again. A program that uses the package must therefore dispatch its [Roles] first.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"
)

// A Level is a way to confine commands.
type Level string

// The levels. Those of Linux come strongest first.
const (
	Namespaces Level = "namespaces"
	Landlock   Level = "landlock"
	Seatbelt   Level = "seatbelt"
	None       Level = "none"
)

// Limits bound one command with all that it starts. Zero means no limit.
type Limits struct {
	// CPUSeconds is for each process.
	CPUSeconds int
	// Processes counts threads too.
	Processes                         int
	MemoryBytes, FileBytes, TempBytes int64
}

// Options configure a [Sandbox].
type Options struct {
	// Level is the only level to try. Empty means the strongest that works.
	Level Level
	// Path is where commands look for programs. The toolchains on it are readable.
	Path string
	// UserHome is hidden, except for the toolchains and granted folders in it.
	UserHome string
	// Hidden folders stay hidden even beneath one that a command is given. Only a
	// folder that is itself given, and lies deeper, shows through.
	Hidden []string
	Limits Limits
	// Pool, if set, serves the commands that name a session.
	Pool *Pool
}

// ErrNoServer says that no command of a session listens on a port.
var ErrNoServer = errors.New("no command of this conversation listens on that port")

// Exited reports whether an error of [Process.Wait] is only the program's own exit code.
func Exited(err error) bool {
	var exit interface{ ExitCode() int }
	return errors.As(err, &exit)
}

// A Sandbox runs commands. It is safe for concurrent use, and does nothing until
// it is first used.
type Sandbox struct {
	Options
	detect     func() (Level, error)
	toolchains func() toolchains
	// maxABI makes a test see an older Landlock.
	maxABI int
}

// New returns a sandbox.
func New(o Options) *Sandbox {
	s := &Sandbox{Options: o}
	s.detect = sync.OnceValues(s.tryLevels)
	s.toolchains = sync.OnceValue(func() toolchains { return findToolchains(o.Path, o.UserHome, o.Hidden) })
	return s
}

// Detect returns the level in force, and why each stronger one is not.
func (s *Sandbox) Detect() (level Level, refused error) { return s.detect() }

func (s *Sandbox) tryLevels() (Level, error) {
	candidates := levels
	if s.Level == None {
		return None, nil
	} else if s.Level != "" {
		candidates = []Level{s.Level}
	}
	var refused error
	for _, level := range candidates {
		err := s.try(level)
		if err == nil {
			return level, refused
		}
		refused = errors.Join(refused, fmt.Errorf("%s: %w", level, err))
	}
	return None, refused
}

func (s *Sandbox) try(level Level) error {
	dir, err := os.MkdirTemp("", "chela-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var out strings.Builder
	p, err := s.start(context.Background(), level, Command{Args: []string{"/bin/sh", "-c", ": > probe"}, Workspace: dir, Stdout: &out, Stderr: &out})
	if err == nil {
		err = p.Wait()
	}
	if err != nil && out.Len() > 0 {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(out.String()))
	}
	return err
}

// A Command is a program and what it may touch.
type Command struct {
	// Args begins with the program's absolute path. See [Sandbox.Shell].
	Args []string
	// Dir defaults to Workspace.
	Dir string
	// Env adds to a minimal environment. Nothing is inherited.
	Env map[string]string

	// Session names the commands that share a loopback with this one, and may use each other's
	// proxy. Empty means none.
	Session string
	// Workspace is the folder that the command works in and can change.
	Workspace string
	// Home is a writable folder that serves as $HOME. Empty means a temporary one.
	Home string
	// Read and Write are further folders or files. Missing ones are passed over.
	Read, Write []string
	// Frozen paths cannot be created, changed, moved or removed, and neither can
	// whatever links at or beneath them lead to.
	Frozen []string

	// Observe is told of each change in the folders above, one at a time, and the change
	// waits until it returns, unless the event is [FileEvent.Past]. It is not called at a level that is not [Level.Observed].
	Observe func(FileEvent)
	// ObserveReads also tells it of each file there that is read or executed, once. Every
	// open then takes a trip through the supervisor.
	ObserveReads bool

	// Proxy serves the command's only way out, and must return when the listener
	// closes.
	Proxy func(net.Listener)
	// ProxyPassword goes into the proxy's address, as the command sees it. Only at [Namespaces]
	// can the host's other programs not reach that.
	ProxyPassword string
	// ProxyEnv, if set, gives further variables for the proxy's host and port.
	ProxyEnv func(address string) map[string]string
	// Trust is a certificate in PEM that the command trusts beside the system's.
	Trust []byte

	// Unconfined lifts every rule and limit. The environment is still minimal.
	Unconfined bool

	// These are as in [os/exec.Cmd].
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal makes Stdin, which must be one, the controlling terminal.
	Terminal bool
}

// A Process is a command that has started.
type Process struct {
	wait func() error
}

// Wait must be called once. When it returns, nothing that the command started is
// left. [Exited] tells a failure of the program itself from others.
func (p *Process) Wait() error { return p.wait() }

// outputGrace is how long Wait lets the pipes of a finished command drain.
const outputGrace = 5 * time.Second

// Start starts a command. It and all that it starts are killed when ctx ends.
func (s *Sandbox) Start(ctx context.Context, c Command) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if c.Unconfined {
		return s.start(ctx, None, c)
	}
	level, refused := s.Detect()
	if level == None {
		return nil, errors.Join(errors.New("this host cannot confine commands; `chela doctor` says how to fix that"), refused)
	}
	return s.start(ctx, level, c)
}

// Run is Start, then Wait.
func (s *Sandbox) Run(ctx context.Context, c Command) error {
	p, err := s.Start(ctx, c)
	if err != nil {
		return err
	}
	return p.Wait()
}
