package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/safety/autorun"
)

// The broker changes files on a command's behalf.
//
// Neither Landlock nor a mount can say "anything in this folder but a file of that
// name", whether it exists or not. So Landlock makes the workspace read-only, and
// seccomp hands each call that would change a file to the broker, which judges it by
// the view and makes it itself. It acts on its own copy of the arguments and on the
// very files that it judged, so a command gains nothing by changing either meanwhile.
// A call that it hands back to the kernel is still under Landlock.

// brokersReads reports whether a writable folder has a hidden one in it. Landlock then
// knows only the entries that were there at the start.
func (p *plan) brokersReads() bool {
	for path, a := range p.View.Rules {
		if p.Level == Landlock && a != hidden && path != "/usr" && p.View.hidesBeneath(path) {
			return true
		}
	}
	return false
}

// The kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id        uint64
		thread, _ uint32
		number, _ uint32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
	fileResponse struct {
		id                    uint64
		flags, fd, _, fdFlags uint32
	}
)

// What a handler returns instead of a result.
var (
	errLeftToKernel = errors.New("left to the kernel")
	errAnswered     = errors.New("answered with a file")
)

// A broker serves one command.
type broker struct {
	*plan
	supervisor *supervisor
	requests   int
	// stderr is the command's.
	stderr  int
	events  *reporter
	git     autorun.Guard
	sockets sockets
	// opensAll is [plan.brokersReads].
	opensAll bool
	// umask is that of the thread umaskOf, until any thread changes its own.
	umask, umaskOf uint32
	// waiting counts the opens of pipes that have not returned.
	waiting atomic.Int32
	// path is where a path from the caller is read.
	path [unix.PathMax]byte
}

// A call is a system call whose thread waits for the answer.
type call struct {
	notification
	*broker
	opened []int
}

// endsWaits reports whether a kernel ends the wait for a call when the last process has gone, as
// Linux does since 6.11. Landlock's version alone does not tell, since vendors add it to older kernels.
func endsWaits(release string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor) // Any other form counts as old.
	return major > 6 || major == 6 && minor >= 11
}

// serve answers calls until no process is left that could make one.
func (b *broker) serve(requests int) error {
	defer b.sockets.close()
	defer func() {
		if b.waiting.Load() == 0 {
			closeFD(requests) // Otherwise the supervisor ends, and an answer must not go to another file before that.
		}
	}()
	machine, err := arch.GetInfo("")
	if err = errors.Join(err, becomeBroker()); err != nil {
		return err
	}
	b.requests, b.opensAll = requests, b.brokersReads()
	// Only a hint, to hand over without a trip through the scheduler.
	_ = unix.IoctlSetInt(requests, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	var kernel unix.Utsname
	mustPoll := unix.Uname(&kernel) != nil || b.ABI < abiScopes || !endsWaits(unix.ByteSliceToString(kernel.Release[:]))
	for ready := []unix.PollFd{{Fd: int32(requests), Events: unix.POLLIN}}; ; {
		if err != nil || mustPoll {
			if _, err = unix.Poll(ready, -1); err == nil && ready[0].Revents&unix.POLLHUP != 0 {
				return nil
			} else if err == nil && ready[0].Revents&unix.POLLIN == 0 {
				err = unix.EINTR
			}
		}
		c := &call{broker: b}
		if err == nil {
			if err = c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)); err == nil {
				c.handle(machine.SyscallNumbers[int(c.number)])
			}
		}
		// The last of these says that the caller was interrupted, or was the last.
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("the sandbox's broker failed: %w", err)
		}
	}
}

// becomeBroker gives the goroutine a thread of its own, which ends with it. That has no capabilities, and
// takes no signals: one in the midst of [call.answerWith] would answer the call with descriptor 0.
func becomeBroker() error {
	_, err := blockSignals()
	return cmp.Or(err, dropCapabilities())
}

func (c *call) handle(name string) {
	if network, ok := brokeredNetwork[name]; ok {
		c.answer(network(c))
		return
	}
	c.events.mu.Lock()
	defer c.events.mu.Unlock()
	c.answer(brokered[name](c))
	closeFDs(c.opened)
}

func (c *call) ioctl(request uintptr, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.requests), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}

func (c *call) answer(err error) {
	r := response{id: c.id}
	switch errno, isErrno := errors.AsType[unix.Errno](err); {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errLeftToKernel):
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		r.errno = -int32(errno)
	case err != nil:
		r.errno = -int32(unix.EIO)
	}
	for errors.Is(c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)), unix.EINTR) {
		continue // Any other failure means that the caller is gone.
	}
}

// answerOpen makes the outcome of an open the call's own.
func (c *call) answerOpen(file target, flags int, mode uint32) error {
	fd, err := unix.Openat(file.dir, file.name, flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	return c.answerWith(fd, flags&unix.O_CLOEXEC)
}

// answerWith gives the caller a copy of a descriptor, as the result of its call.
func (c *call) answerWith(fd, closeOnExec int) error {
	r := fileResponse{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, fd: uint32(fd), fdFlags: uint32(closeOnExec)}
	return cmp.Or(c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&r)), errAnswered)
}

func (c *call) int(arg int) int { return int(int32(c.args[arg])) }

// read copies from the caller's memory, and stops short at an unmapped page.
func (c *call) read(arg int, into []byte) (int, error) {
	address, page := uintptr(c.args[arg]), uintptr(os.Getpagesize())
	first := min(int(page-address%page), len(into))
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	return unix.ProcessVMReadv(int(c.thread), []unix.Iovec{local},
		[]unix.RemoteIovec{{Base: address, Len: first}, {Base: address + uintptr(first), Len: len(into) - first}}, 0)
}

func (c *call) text(arg int) (string, error) {
	// Most paths are short, and each page of the caller's that is read has its cost.
	for _, length := range []int{256, unix.PathMax} {
		n, err := c.read(arg, c.path[:length])
		if err != nil {
			return "", err
		}
		if text, _, ended := bytes.Cut(c.path[:n], []byte{0}); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// A name says which arguments hold a folder's descriptor and a path from there.
type name struct{ dir, path int }

// absent stands for an argument that a call does not have.
const absent = -1

// locate returns a path that means to the broker what n means to the caller.
func (c *call) locate(n name) (string, error) {
	own := "/proc/" + strconv.Itoa(int(c.thread)) + "/"
	start := own + "cwd"
	if n.dir != absent && c.int(n.dir) != unix.AT_FDCWD {
		start = own + "fd/" + strconv.Itoa(c.int(n.dir))
	}
	if n.path == absent {
		return start, nil
	}
	path, err := c.text(n.path)
	switch {
	case err != nil:
		return "", err
	case path == "":
		return "", unix.ENOENT
	case path[0] != '/':
		return start + "/" + path, nil
	}
	for _, alias := range [][2]string{
		{"/proc/self/", own}, {"/dev/fd/", own + "fd/"}, {"/dev/stdout", own + "fd/1"}, {"/dev/stderr", own + "fd/2"},
		{"/dev/shm/", c.Temp + "/"}, // The host's /dev/shm is shared with other programs.
	} {
		if rest, ok := strings.CutPrefix(path, alias[0]); ok {
			return alias[1] + rest, nil
		}
	}
	return path, nil
}

// A target is a file that is held open while it is judged and used.
type target struct {
	// name leads to it from the folder dir, whatever is renamed meanwhile, and real is where it lies.
	dir        int
	name, real string
	// held is the file itself, unless the target is an entry of dir.
	held int
}

// handle is a path that leads to the target.
func (t target) handle() string { return fmt.Sprintf("/proc/self/fd/%d/%s", t.dir, t.name) }

// file finds the existing file at a path.
func (c *call) file(path string, flags int) (target, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return target{}, err
	}
	c.opened = append(c.opened, fd)
	t := target{dir: c.supervisor.ownFDs, name: strconv.Itoa(fd), held: fd}
	n, err := unix.Readlinkat(t.dir, t.name, c.path[:])
	if err != nil || n == len(c.path) {
		return t, cmp.Or[error](err, unix.ENAMETOOLONG)
	}
	t.real = string(c.path[:n])
	return t, nil
}

// entry finds a place in a folder, which may be vacant. A link there is not followed.
func (c *call) entry(path string) (target, error) {
	path = strings.TrimRight(path, "/")
	cut := strings.LastIndexByte(path, '/') + 1
	base := path[cut:]
	if base == "" || base == "." || base == ".." {
		return target{}, errLeftToKernel // Nothing can be made or removed under these names.
	}
	dir, err := c.file(path[:cut], unix.O_DIRECTORY)
	return target{dir: dir.held, name: base, real: strings.TrimSuffix(dir.real, "/") + "/" + base}, err
}
