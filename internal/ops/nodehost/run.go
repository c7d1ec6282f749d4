package nodehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/tools/shell/screen"
)

const (
	defaultTimeout, maxTimeout = 30 * time.Minute, 24 * time.Hour
	// Of a command's output, this much of the start and of the end is kept.
	headBytes, tailBytes = 448 << 10, 64 << 10
)

var errTimedOut = errors.New("the command timed out")

func (h *Host) run(ctx context.Context, p wire.RunParams) (ran wire.Ran, err error) {
	if strings.TrimSpace(p.Script) == "" {
		return ran, errors.New("give the shell command as rawCommand")
	}
	c := sandbox.Command{Args: h.sandbox.Shell(p.Script), Workspace: h.policy.Folder, Dir: h.locate(p.Dir), Env: map[string]string{}, Unconfined: h.policy.Unconfined}
	if _, _, granted := h.grantFor(resolve(c.Dir)); !granted && !c.Unconfined {
		return ran, h.notGranted(c.Dir)
	}
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return ran, fmt.Errorf("%s is not a folder; create it or leave it out", c.Dir)
	}
	maps.Copy(c.Env, p.Env)
	egress := &proxy.Proxy{Guard: netguard.New(h.Dialer, h.Settings.Ranges), Allow: h.reaches, Password: rand.Text()}
	if !c.Unconfined {
		if err := h.confine(&c, egress); err != nil {
			return ran, err
		}
	}
	limit := defaultTimeout
	if p.TimeoutMs > 0 {
		limit = time.Duration(min(p.TimeoutMs, maxTimeout.Milliseconds())) * time.Millisecond
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTimedOut)
	defer cancel()
	// The command itself may hold a key, and this may go to the system's log.
	h.Say("Running a command in %s", c.Dir)
	var out output
	shown := screen.New(&out, false)
	// With one writer for both, the command gets one pipe, which keeps their order.
	c.Stdout, c.Stderr = shown, shown
	ran = ended(h.sandbox.Run(ctx, c))
	shown.Flush()
	_, _ = out.Write([]byte(shown.String())) // It does not fail.
	ran.Stdout = out.String()
	if refused := egress.Refused(); len(refused) > 0 {
		ran.Stderr = fmt.Sprintf("[This node does not let commands reach %s. Only `chela node --host`, run on that machine, changes that.]", strings.Join(refused, ", "))
	} else if !c.Unconfined && strings.Contains(ran.Stdout, "list its range in tools.exec.network.allowRanges") {
		// The proxy's advice is for a gateway.
		ran.Stderr = "[On a node that key has no say. Only `chela node --range`, run on that machine, opens private addresses.]"
	}
	if !c.Unconfined && namesHome().MatchString(p.Script) {
		ran.Stderr = strings.TrimSpace(ran.Stderr + fmt.Sprintf("\n[In this node's sandbox, ~ and $HOME are a folder of the commands' own. "+
			"The user's home is %s, so write their paths in full. It grants %s.]", h.locate("~"), strings.Join(h.folders(), ", ")))
	}
	return ran, nil
}

// namesHome matches a script in which the shell would put the sandbox's home for the user's.
var namesHome = lazy.Regexp(`(^|[\s=:<>])~($|[/\s;&|)])|\$\{?HOME\b`)

func ended(err error) wire.Ran {
	var exit interface{ ExitCode() int }
	switch {
	case err == nil:
		return wire.Ran{Code: new(0), Success: true}
	case errors.Is(err, errTimedOut):
		return wire.Ran{TimedOut: true}
	case errors.As(err, &exit):
		return wire.Ran{Code: new(exit.ExitCode())}
	}
	return wire.Ran{Error: err.Error()}
}

func (h *Host) reaches(host string) bool {
	return slices.ContainsFunc(h.Settings.Hosts, func(pattern netguard.HostPattern) bool { return netguard.Matches(string(pattern), host) })
}

func (h *Host) confine(c *sandbox.Command, egress *proxy.Proxy) error {
	c.Read, c.Write, c.Home = h.policy.Read, h.policy.Write, filepath.Join(h.dir, "home")
	c.Proxy, c.ProxyPassword, c.Env[home.SandboxVariable] = egress.Serve, egress.Password, "1"
	// A command must not replace what the node itself runs outside the sandbox, or what it trusts.
	self, err := os.Executable()
	for _, path := range append(filepath.SplitList(h.CommandPath()), self, h.caFile()) {
		if filepath.IsAbs(path) && (h.writable(path) || h.writable(filepath.Dir(path))) {
			c.Frozen = append(c.Frozen, path)
		}
	}
	return cmp.Or(err, os.MkdirAll(c.Home, 0o700))
}

// output keeps the start and the end of what a command prints.
type output struct {
	head, tail []byte
	dropped    int
}

func (o *output) Write(p []byte) (int, error) {
	room := min(headBytes-len(o.head), len(p))
	o.head, o.tail = append(o.head, p[:room]...), append(o.tail, p[room:]...)
	if extra := len(o.tail) - tailBytes; extra > 0 {
		o.tail, o.dropped = o.tail[extra:], o.dropped+extra
	}
	return len(p), nil
}

func (o *output) String() string {
	if o.dropped == 0 {
		return string(o.head) + string(o.tail)
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes of output were dropped]\n%s", o.head, o.dropped, o.tail), "")
}
