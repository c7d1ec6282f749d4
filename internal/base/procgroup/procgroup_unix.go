//go:build unix

package procgroup

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
)

const supported = true

// watcherScript reads a group's id, and kills that group when its input closes, which the
// kernel sees to if Chela dies. Unlike Linux's parent-death signal, this reaches
// grandchildren and works on macOS.
const watcherScript = `trap '' HUP INT TERM; read -r group || exit; read -r _; kill -s KILL -- "-$group"`

func (c *Cmd) start() error {
	watcher := exec.CommandContext(context.Background(), "/bin/sh", "-c", watcherScript)
	watcher.Env, watcher.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watcher.StdinPipe()
	if err != nil {
		return err
	}
	if err := watcher.Start(); err != nil {
		return err
	}
	c.stopWatcher = func() {
		_ = pipe.Close()
		_ = watcher.Wait() // It fails if the group is empty already.
	}
	c.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	c.Cancel = func() error { return syscall.Kill(-c.Process.Pid, syscall.SIGKILL) }
	if err := c.Cmd.Start(); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(pipe, c.Process.Pid); err != nil {
		c.Kill()
		_ = c.Cmd.Wait()
		return fmt.Errorf("watch the process group: %w", err)
	}
	return nil
}
