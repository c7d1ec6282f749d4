package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"github.com/chela-agent/chela/internal/base/reexec"
)

var (
	levels = []Level{Seatbelt}
	system = []string{
		"/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/Library/Apple", "/Library/Frameworks", "/Library/Developer", "/Applications/Xcode.app",
		"/etc/ssl", "/etc/hosts", "/etc/localtime", "/var/select", "/var/db/timezone", "/var/db/dyld", "/var/db/xcode_select_link",
	}
)

// Roles returns none, since the sandbox needs no helper on this system.
func Roles() []reexec.Role { return nil }

// killWithParent kills its process group when descriptor 3 closes, as it does when the
// gateway dies.
const killWithParent = `{ read -r _ <&3; kill -9 0; } >/dev/null 2>&1 & exec "$@" 3<&-`

func (s *Sandbox) start(ctx context.Context, level Level, c Command) (_ *Process, err error) {
	var cleanups []func()
	cleanup := func() {
		for _, f := range slices.Backward(cleanups) {
			f()
		}
	}
	defer func() {
		if err != nil {
			cleanup()
		}
	}()
	var script, temp, proxy string
	args := c.Args
	if level != None {
		if temp, err = os.MkdirTemp("", "chela-"); err != nil {
			return nil, err
		}
		cleanups = append(cleanups, func() { _ = os.RemoveAll(temp) })
		v, err := s.view(c, system)
		if err = cmp.Or(err, writeTrust(temp, c.Trust)); err != nil {
			return nil, err
		}
		v.add(writable, temp)
		port := 0
		if c.Proxy != nil {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				return nil, err
			}
			var serving sync.WaitGroup
			serving.Go(func() { c.Proxy(listener) })
			cleanups = append(cleanups, serving.Wait, func() { _ = listener.Close() })
			proxy, port = listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
		}
		// The command's environment applies only once it is confined.
		environ, err := s.environ(c, temp, proxy)
		if err != nil {
			return nil, err
		}
		if environ, err = wrapMktemp("/usr/bin/mktemp", temp, environ); err != nil {
			return nil, err
		}
		args = slices.Concat([]string{"/usr/bin/sandbox-exec"}, seatbeltArgs(v, port), []string{"/usr/bin/env", "-i", "--"}, environ, args)
		if s.Limits.CPUSeconds > 0 {
			script += fmt.Sprintf("ulimit -t %d; ", s.Limits.CPUSeconds)
		}
		if s.Limits.FileBytes > 0 {
			script += fmt.Sprintf("ulimit -f %d; ", s.Limits.FileBytes>>10)
		}
	}
	cmd := exec.CommandContext(ctx, "/bin/bash", append([]string{"--norc", "-c", script + killWithParent, "chela"}, args...)...)
	cmd.Env = []string{}
	if level == None {
		if cmd.Env, err = s.environ(c, "", ""); err != nil {
			return nil, err
		}
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cleanups = append(cleanups, func() { ours.Close() })
	cmd.Dir, cmd.ExtraFiles, cmd.WaitDelay = cmp.Or(c.Dir, c.Workspace), []*os.File{theirs}, outputGrace
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: c.Terminal}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Process{func() error {
		defer cleanup()
		err := cmd.Wait()
		return cmp.Or(context.Cause(ctx), err)
	}}, nil
}
