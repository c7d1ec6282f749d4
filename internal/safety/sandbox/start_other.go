//go:build !linux && !darwin

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os/exec"

	"github.com/chela-agent/chela/internal/base/reexec"
)

var levels []Level

// Roles returns none, since the sandbox needs no helper on this system.
func Roles() []reexec.Role { return nil }

func (s *Sandbox) start(ctx context.Context, level Level, c Command) (_ *Process, err error) {
	if level != None {
		return nil, errors.New("this system does not have it")
	}
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.WaitDelay = cmp.Or(c.Dir, c.Workspace), outputGrace
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	if cmd.Env, err = s.environ(c, "", ""); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Process{func() error {
		err := cmd.Wait()
		return cmp.Or(context.Cause(ctx), err)
	}}, nil
}
