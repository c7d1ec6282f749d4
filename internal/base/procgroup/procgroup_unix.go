//go:build unix

package procgroup

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

const supported = true

// script leaves a watcher in the group and becomes the child. The watcher kills the group
// when the pipe at descriptor 3 closes, which the kernel does if Chela dies. Unlike
// Linux's parent-death signal, this reaches grandchildren and works on macOS.
const script = `(trap '' HUP INT TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-`

func command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "sh"}, argv...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (c *Cmd) start() error {
	for _, name := range []string{"PWD", "OLDPWD", "SHLVL", "_"} {
		given := slices.ContainsFunc(c.Env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		if c.ExactEnv && !given {
			c.Args[2] = "unset " + name + "; " + c.Args[2]
		}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	c.ExtraFiles, c.watched = []*os.File{reader}, writer
	return c.Cmd.Start()
}
