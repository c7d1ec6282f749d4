package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A helper is a supervisor, as the gateway holds it.
type helper struct {
	cmd   *exec.Cmd
	group *cgroup
	// asking is held while a request is written to control.
	asking  sync.Mutex
	control controlConn
	// proxy listens on the commands' loopback.
	proxy     *os.File
	proxyPort uint16

	// These are the pool's. idle is nil while a command runs.
	session   *session
	fits      string
	idle      *time.Timer
	idleSince time.Time
}

// startHelper returns once a supervisor is set up. At [Namespaces] it joins the user and network
// namespaces that are given. Without any it makes them, and returns them.
func startHelper(given setup, cgroups bool, shared []*os.File) (h *helper, made []*os.File, err error) {
	h = &helper{cmd: helperCommand(given.Level, shared)}
	if cgroups {
		if h.group, err = newCgroup(delegatedCgroup(), given.Limits); err != nil {
			return nil, nil, fmt.Errorf("limit the command: %w", err)
		}
		h.cmd.SysProcAttr.UseCgroupFD, h.cmd.SysProcAttr.CgroupFD = true, int(h.group.dir.Fd())
	}
	control, fd, err := newControlPair()
	if err != nil {
		return nil, nil, errors.Join(err, h.group.close())
	}
	theirs := os.NewFile(uintptr(fd), "control")
	h.control, h.cmd.ExtraFiles = control, append([]*os.File{theirs}, shared...)
	if err := errors.Join(h.cmd.Start(), theirs.Close()); err != nil {
		return nil, nil, errors.Join(err, control.Close(), h.group.close())
	}
	passed, err := h.call(request{Setup: &given})
	if len(passed) > 0 {
		h.proxy, made = passed[0], passed[1:]
		h.proxyPort = portOf(int(h.proxy.Fd()))
	}
	if err != nil || len(shared) > 0 {
		closeFiles(made)
		made = nil
	}
	if err != nil {
		return nil, nil, errors.Join(err, h.close())
	}
	return h, made, nil
}

func helperCommand(level Level, shared []*os.File) *exec.Cmd {
	role, attr := supervisorRole, &syscall.SysProcAttr{Setsid: true}
	if len(shared) > 0 {
		role = joinerRole
	} else if level == Namespaces {
		attr.Cloneflags, attr.AmbientCaps = unix.CLONE_NEWUSER|unix.CLONE_NEWNET|ownNamespaces, setupCapabilities
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	}
	cmd := role.Command(context.Background())
	cmd.SysProcAttr = attr
	return cmd
}

// ask sends a request, and returns the connection on which its replies come.
func (h *helper) ask(r request, fds ...int) (controlConn, error) {
	answers, theirs, err := newControlPair()
	if err != nil {
		return answers, err
	}
	defer closeFD(theirs)
	h.asking.Lock()
	defer h.asking.Unlock()
	if err := h.control.send(r, append([]int{theirs}, fds...)...); err != nil {
		_ = answers.Close()
		return answers, fmt.Errorf("%w: %w", errSupervisorGone, err)
	}
	return answers, nil
}

// call is [helper.ask] for a request that has one reply.
func (h *helper) call(r request) (passed []*os.File, err error) {
	answers, err := h.ask(r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Close() }()
	_, fds, err := answers.awaitReply()
	for _, fd := range fds {
		passed = append(passed, os.NewFile(uintptr(fd), "passed"))
	}
	return passed, err
}

// alive reports whether the supervisor still holds its end of the connection.
func (h *helper) alive() (alive bool) {
	if raw, err := h.control.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // Without the descriptor, it counts as gone.
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			alive = n == 0 && err == nil
		})
	}
	return alive
}

// close ends the supervisor, and says so if the kernel has killed it for its memory.
func (h *helper) close() error {
	_, _, _ = h.control.Close(), h.proxy.Close(), h.cmd.Wait()
	return h.group.close()
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// setup returns what a plan needs of its supervisor, and a text that is the same for all plans that
// one supervisor can run. A mount stays with the file that it was made of, so that is in the text.
func (p *plan) setup() (_ setup, fits string) {
	var text strings.Builder
	fmt.Fprintln(&text, p.Level, p.Limits)
	if p.Level != Namespaces {
		return setup{Level: p.Level, Limits: p.Limits}, text.String()
	}
	for _, path := range p.View.paths() {
		var stat unix.Stat_t
		if path != p.Temp {
			_ = unix.Stat(path, &stat) // A hidden path need not exist.
		}
		fmt.Fprintf(&text, "%q %d %d %d\n", path, p.View.Rules[path], stat.Dev, stat.Ino)
	}
	fmt.Fprintf(&text, "%q %t", p.View.Aliases, p.ownTmp)
	return setup{Level: p.Level, View: p.View, Limits: p.Limits, OwnTmp: p.ownTmp}, text.String()
}
