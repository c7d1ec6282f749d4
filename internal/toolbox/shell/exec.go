// Package shell is the tool that runs commands.
package shell

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/sandbox"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure the exec tool.
type Options struct {
	Sandbox *sandbox.Sandbox
	// Timeout applies to a command that names none.
	Timeout time.Duration
}

type execArgs struct {
	Command string            `json:"command"`
	Workdir string            `json:"workdir,omitzero"`
	Env     map[string]string `json:"env,omitzero"`
	Timeout float64           `json:"timeout,omitzero" jsonschema:"seconds"`
}

// Tools returns the exec tool.
func Tools(o Options) []*tool.Tool {
	return []*tool.Tool{tool.New("exec", "Run a shell command in a sandbox that sees only the working folder and system programs.", o.exec)}
}

func (o Options) exec(ctx context.Context, t *turn.Turn, args execArgs) (string, error) {
	timeout := o.Timeout
	if args.Timeout > 0 {
		timeout = time.Duration(min(args.Timeout, 86_400) * float64(time.Second))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the command was killed after %s; pass a longer timeout if it needs one", timeout))
	defer cancel()
	if !filepath.IsAbs(args.Workdir) {
		args.Workdir = filepath.Join(t.Dir, args.Workdir)
	}
	var out capture
	err := o.Sandbox.Run(ctx, sandbox.Command{Script: args.Command, Workspace: t.Dir, Dir: args.Workdir, Env: args.Env, Output: &out})
	return out.String(), err
}
