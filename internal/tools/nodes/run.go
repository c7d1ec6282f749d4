package nodes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/turn"
)

// Needs implements [shell.Nodes].
func (s *Tools) Needs(t *turn.Turn, c shell.NodeCommand) ([]tool.Need, error) {
	// To send all commands to a node is to allow that, whatever else is allowed.
	if s.exec.Host != "node" && forOwner(t) {
		if err := needTool(t, toolName, "running a command on a node"); err != nil {
			return nil, err
		}
	}
	p, err := s.planRun(t, c)
	return p.needs(t), err
}

// Run implements [shell.Nodes].
func (s *Tools) Run(ctx context.Context, t *turn.Turn, c shell.NodeCommand) (string, error) {
	p, err := s.planRun(t, c)
	if err != nil {
		return "", err
	}
	return s.carryOut(ctx, t, p)
}

func (s *Tools) planRun(t *turn.Turn, c shell.NodeCommand) (*plan, error) {
	if strings.TrimSpace(c.Command) == "" {
		return nil, errors.New("the command is empty; say what to run")
	}
	p, err := s.newPlan(t, cmp.Or(c.Node, s.exec.Node), wire.Run, c.Timeout)
	if err := cmp.Or(needTool(t, "exec", "running a command"), err); err != nil {
		return nil, err
	}
	if c.Timeout <= 0 {
		p.Timeout = time.Duration(s.exec.TimeoutSec) * time.Second
	}
	params := wire.RunParams{Dir: c.Workdir, Env: c.Env, TimeoutMs: max(1, p.Timeout.Milliseconds())}
	if p.node.Policy == nil {
		params.Args = shellOf(p.node, c.Command)
	} else {
		params.Script = c.Command
	}
	how := "without a sandbox"
	if policy := p.node.Policy; p.node.Confined() {
		if c.Elevated {
			return nil, fmt.Errorf("%s runs commands only in its sandbox, which nothing here can lift; leave out elevated", p.where())
		}
		// A kept answer lapses when the sandbox is given other folders or hosts.
		reach := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", policy.Read, policy.Write, policy.Hosts))
		how, p.asks, p.grant = "in the sandbox", afterOutsideText, fmt.Sprintf("run:%x", reach[:4])
		if len(policy.Write)+len(policy.Hosts) == 0 {
			// It can change nothing of the owner's, and send nothing anywhere.
			p.asks = never
		}
	}
	p.Params, p.action = params, describeRun(c, how+" on "+p.where())
	p.lasting = "ran “" + textfile.Excerpt(s.registry.Env.Secrets.Redact(c.Command), 60) + "”"
	p.present = func(_ context.Context, payload []byte) (string, error) { return p.ran(payload) }
	return p, nil
}

// shellOf returns the arguments with which one of OpenClaw's nodes runs a script.
func shellOf(n machine.Node, script string) []string {
	switch platform := strings.ToLower(n.Platform); {
	case strings.HasPrefix(platform, "win"):
		return []string{"cmd.exe", "/d", "/s", "/c", script}
	case strings.HasPrefix(platform, "darwin"), strings.HasPrefix(platform, "macos"):
		return []string{"/bin/sh", "-c", script}
	}
	return []string{"/bin/sh", "-lc", script}
}

// describeRun shows all that decides what a command does.
func describeRun(c shell.NodeCommand, where string) string {
	var text strings.Builder
	text.WriteString("run this " + where)
	if c.Workdir != "" {
		fmt.Fprintf(&text, ", in %q", c.Workdir)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		fmt.Fprintf(&text, ", with %q", name+"="+c.Env[name])
	}
	return text.String() + ":\n" + c.Command
}

func (p *plan) ran(payload []byte) (string, error) {
	var ran wire.Ran
	if err := p.decode(payload, &ran); err != nil {
		return "", err
	}
	text := ran.Stdout
	add := func(more string) {
		if text != "" && more != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += more
	}
	add(ran.Stderr)
	if ran.Truncated {
		add("[The node has left out part of the output.]")
	}
	switch {
	case ran.TimedOut:
		return text, fmt.Errorf("the command was killed after %s; pass a longer timeout if it needs one", p.Timeout)
	case ran.Error != "":
		return text, p.failure(ran.Error)
	case ran.Code != nil && *ran.Code != 0:
		return text, fmt.Errorf("exit status %d", *ran.Code)
	case !ran.Success:
		return text, errors.New("the command was ended before it had finished")
	}
	return text, nil
}
