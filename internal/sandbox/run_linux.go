package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/codec"
)

const helperName = "chela-sandbox"

// plan is what the helper is told.
type plan struct {
	Script, Workspace, Dir string
	Env                    []string
}

// Run runs a command to its end, or kills it and all that it started when ctx ends.
func (s *Sandbox) Run(ctx context.Context, c Command) error {
	input, err := codec.Marshal(plan{c.Script, c.Workspace, c.Dir, s.environ(c)})
	if err != nil {
		return err
	}
	helper := exec.CommandContext(ctx, "/proc/self/exe")
	helper.Args, helper.Env = []string{helperName}, []string{}
	helper.Stdin, helper.Stdout, helper.Stderr = bytes.NewReader(input), c.Output, c.Output
	helper.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP},
		Setsid:      true,
		Pdeathsig:   syscall.SIGKILL,
	}
	runtime.LockOSThread() // the death signal follows the thread, not the process
	defer runtime.UnlockOSThread()
	if err := helper.Start(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the sandbox needs user namespaces, which this host refuses: %w", err)
	} else if err == nil {
		if err = helper.Wait(); ctx.Err() == nil {
			return err
		}
	}
	return errors.Join(context.Cause(ctx))
}
