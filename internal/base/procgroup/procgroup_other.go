//go:build !unix

package procgroup

import (
	"context"
	"os/exec"
)

const supported = false

func command(ctx context.Context, argv []string) *exec.Cmd {
	return exec.CommandContext(ctx, argv[0], argv[1:]...)
}

func (c *Cmd) start() error { return c.Cmd.Start() }
