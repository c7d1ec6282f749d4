// Package procgroup runs a child in a process group that cannot outlive Chela, however
// that ends. The group also keeps a terminal's Ctrl-C from the child.
package procgroup

import (
	"context"
	"errors"
	"os"
	"os/exec"
)

// A Cmd is a command whose whole group is killed when the child exits, when its context
// ends, or when Chela dies. Run it with Start and Wait, and leave ExtraFiles unset.
type Cmd struct {
	*exec.Cmd
	// ExactEnv keeps the shell that starts the child from adding to Env, as it does PWD.
	ExactEnv bool

	cancel context.CancelFunc
	// watched is the write end of a pipe whose closing kills the group.
	watched *os.File
}

// Command returns the command that runs argv.
func Command(ctx context.Context, argv ...string) *Cmd {
	ctx, cancel := context.WithCancel(ctx)
	return &Cmd{Cmd: command(ctx, argv), cancel: cancel}
}

// Start starts the child. It fails on a system that has no process groups.
func (c *Cmd) Start() error {
	if !supported {
		c.cancel()
		return errors.New("a child cannot be tied to Chela on this system; start the program yourself, and give Chela its address")
	}
	return c.StartBestEffort()
}

// StartBestEffort is Start for a child that exits by itself when Chela is gone. On a
// system that has no process groups, it starts an ordinary process.
func (c *Cmd) StartBestEffort() error {
	err := c.start()
	if err != nil {
		c.release()
	}
	return err
}

// Wait waits for the child to exit, and then kills what is left of its group.
func (c *Cmd) Wait() error {
	defer c.release()
	return c.Cmd.Wait()
}

// Kill kills the group, without waiting for it. It may be called at any time.
func (c *Cmd) Kill() { c.cancel() }

func (c *Cmd) release() {
	c.cancel()
	if c.watched != nil {
		_ = c.watched.Close()
	}
}
