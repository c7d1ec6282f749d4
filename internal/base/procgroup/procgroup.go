// Package procgroup runs a child in a process group that cannot outlive Chela, however
// that ends. The group also keeps a terminal's Ctrl-C from the child.
package procgroup

import (
	"context"
	"errors"
	"os/exec"
)

// A Cmd is a command whose whole group is killed when the child exits, when its context
// ends, or when Chela dies. Run it with Start and Wait.
type Cmd struct {
	*exec.Cmd
	cancel context.CancelFunc
	// stopWatcher closes the pipe to the process that then kills the group, and waits for it.
	stopWatcher func()
}

// Command returns the command that runs argv.
func Command(ctx context.Context, argv ...string) *Cmd {
	ctx, cancel := context.WithCancel(ctx)
	return &Cmd{Cmd: exec.CommandContext(ctx, argv[0], argv[1:]...), cancel: cancel, stopWatcher: func() {}}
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
	c.stopWatcher()
}
