package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A child is the system calls that a forked process makes, the last of which is an exec.
//
// Go can confine a process only by running itself again in it, which takes longer than most commands.
// After a bare fork no Go runtime is left, so each call is laid out here with all its arguments.
type child struct {
	steps []step
	pins  runtime.Pinner
}

type step struct {
	// what completes "cannot …".
	what   string
	number uintptr
	args   [6]uintptr
	// result, if set, gets what the call returns.
	result *int32
}

// call adds a step, which holds until the next one is added.
func (c *child) call(what string, number uintptr, args ...uintptr) *step {
	s := step{what: what, number: number}
	copy(s.args[:], args)
	c.steps = append(c.steps, s)
	return &c.steps[len(c.steps)-1]
}

// address keeps a value where it is until the fork.
func address[T any](c *child, value *T) uintptr {
	c.pins.Pin(value)
	return uintptr(unsafe.Pointer(value))
}

// text is [address] for a string, which the gateway has checked for a NUL.
func (c *child) text(s string) uintptr { return address(c, &append([]byte(s), 0)[0]) }

func (c *child) texts(all []string) uintptr {
	list := make([]uintptr, len(all)+1)
	for i, s := range all {
		list[i] = c.text(s)
	}
	return address(c, &list[0])
}

const signalSetBytes = 8

// exec adds the last steps.
func (c *child) exec(program string, args, env []string) {
	c.call("take signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(c, new(uint64)), 0, signalSetBytes)
	c.call("start "+program, unix.SYS_EXECVE, c.text(program), c.texts(args), c.texts(env))
}

// pass adds a step that sends a descriptor on a socket. It returns where an earlier step must put it.
func (c *child) pass(socket int) (addStep func(), fd *int32) {
	rights := unix.UnixRights(0)
	data := &unix.Iovec{Base: new(byte)}
	data.SetLen(1)
	message := &unix.Msghdr{Iov: data, Iovlen: 1, Control: &rights[0]}
	message.SetControllen(len(rights))
	return func() { c.call("pass a descriptor up", unix.SYS_SENDMSG, uintptr(socket), address(c, message), 0) },
		(*int32)(unsafe.Pointer(&rights[unix.CmsgLen(0)]))
}

// A failure is what the child writes if a step fails.
type failure struct{ step, errno int32 }

// start forks. The child tells of a failure on a socket, which its exec closes. A step that is a
// clone ends the process that has made it, and goes on in the new one.
func (c *child) start(socket int) (pid int, err error) {
	defer c.pins.Unpin()
	restore, err := blockSignals()
	if err != nil {
		return 0, err
	}
	defer restore()
	pid, errno := forkAndCall(c.steps, uintptr(socket), new(failure))
	if errno != 0 {
		return 0, fmt.Errorf("cannot make a process: %w", errno)
	}
	return pid, nil
}

// forkAndCall must neither allocate nor grow its stack, and must call nothing that does.
//
//go:nosplit
//go:norace
//go:noinline
func forkAndCall(steps []step, socket uintptr, failed *failure) (int, syscall.Errno) {
	if pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0); pid != 0 || errno != 0 {
		return int(pid), errno
	}
	for i := range steps {
		s := &steps[i]
		result, _, errno := syscall.RawSyscall6(s.number, s.args[0], s.args[1], s.args[2], s.args[3], s.args[4], s.args[5])
		if errno != 0 {
			failed.step, failed.errno = int32(i), int32(errno)
			_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, socket, uintptr(unsafe.Pointer(failed)), unsafe.Sizeof(*failed), 0, 0, 0)
			break
		}
		if s.number == unix.SYS_CLONE && result != 0 {
			break
		}
		if s.result != nil {
			*s.result = int32(result)
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, cannotStart, 0, 0, 0, 0, 0)
	}
}

// cannotStart is the exit code of a shell for a program that it cannot run.
const cannotStart = 126

// await returns the descriptors that the child passes next, or none once it has made its exec.
func (c *child) await(socket int) (fds []int, err error) {
	var failed failure
	data, rights := unsafe.Slice((*byte)(unsafe.Pointer(&failed)), unsafe.Sizeof(failed)), make([]byte, unix.CmsgSpace(4))
	for {
		switch n, rightsBytes, _, _, err := unix.Recvmsg(socket, data, rights, unix.MSG_CMSG_CLOEXEC); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return nil, err
		case n == len(data):
			return nil, fmt.Errorf("cannot %s: %w", c.steps[failed.step].what, unix.Errno(failed.errno))
		default:
			return passedIn(rights[:rightsBytes]), nil
		}
	}
}

// blockSignals keeps the goroutine on its thread, and every signal from that, until restore.
func blockSignals() (restore func(), err error) {
	runtime.LockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &all, &before); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	return func() {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) // The same call has just worked.
		runtime.UnlockOSThread()
	}, nil
}

// setCapabilities adds a step that leaves the process with only some, which are below 32.
func (c *child) setCapabilities(bits uint32) {
	sets := &[2]unix.CapUserData{{Effective: bits, Permitted: bits, Inheritable: bits}}
	c.call("set capabilities", unix.SYS_CAPSET, address(c, &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}), address(c, sets))
}
