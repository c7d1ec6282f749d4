package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/base/reexec"
)

// The gateway starts a supervisor, which stays outside the rules and runs commands one after
// another. A joiner starts one in the network of another.
var (
	supervisorRole = reexec.Role{Name: "chela-sandbox", Main: func([]string) int { return serveGateway() }}
	joinerRole     = reexec.Role{Name: "chela-sandbox-join", Main: func([]string) int { return join() }}
)

// Roles returns the helpers that the sandbox runs this program as.
func Roles() []reexec.Role { return []reexec.Role{supervisorRole, joinerRole} }

// The descriptors that a helper starts with. Only a joiner has the last two.
const controlFD, userNamespaceFD, netNamespaceFD = 3, 4, 5

// A setup is what holds for all commands of one supervisor.
type setup struct {
	Level  Level
	View   view
	Limits Limits
	// OwnTmp says that /tmp is the namespace's, and not the host's.
	OwnTmp bool
	// Loopback stands for localhost at [Landlock]. See [loopback].
	Loopback netip.Addr
}

type supervisor struct {
	setup
	umask int
	// ownFDs is the folder of this process's descriptors.
	ownFDs int
	// untouched is how much of the private root was in use before the first command.
	untouched usage
	// running is held for each command, of which command is the first process.
	running sync.Mutex
	command int
}

// serveGateway answers requests until the gateway lets go, as it does when it dies.
func serveGateway() int {
	runtime.LockOSThread() // This keeps the broker off the first thread, which cannot end.
	// Caught rather than ignored, which commands would inherit.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT)
	gateway, err := openControlConn(controlFD)
	if err != nil {
		return cannotStart
	}
	var s supervisor
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		var r request
		fds, err := gateway.receive(&r)
		if err != nil || len(fds) == 0 {
			return 0
		}
		answers, err := openControlConn(fds[0])
		if err != nil {
			return cannotStart
		}
		serving.Go(func() {
			defer func() { _ = answers.Close() }()
			// A gateway that has gone needs no answer.
			_ = s.answer(r, fds[1:], answers)
		})
	}
}

func (s *supervisor) answer(r request, fds []int, answers controlConn) error {
	if r.Run != nil {
		s.running.Lock()
		defer s.running.Unlock()
		return answers.send(s.run(r.Run, fds, answers))
	}
	var err error
	if r.Setup != nil {
		fds, err = s.setUp(*r.Setup)
	} else if socket, dialErr := s.dial(r.Dial); dialErr == nil {
		fds = []int{socket}
	} else {
		err = dialErr
	}
	defer closeFDs(fds)
	return answers.send(replyOf(err), fds...)
}

// setUp returns the descriptors that [request.Setup] promises.
func (s *supervisor) setUp(given setup) (fds []int, err error) {
	s.running.Lock()
	defer s.running.Unlock()
	s.setup, s.umask = given, unix.Umask(0o022)
	defer unix.Umask(0) // The broker applies each caller's own.
	// The broker writes for the command, so it shares the limit on files.
	err = cmp.Or(limitFiles(s.Limits.FileBytes), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	if s.Level == None || err != nil {
		return nil, err
	}
	if s.Level == Namespaces {
		if err := cmp.Or(buildRoot(given), bringLoopbackUp()); err != nil {
			return nil, err
		}
		s.untouched = usageOfRoot()
	}
	if s.ownFDs, err = unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return nil, fmt.Errorf("open /proc: %w", err)
	}
	proxy, err := listenAt(cmp.Or(s.Loopback, localhost))
	if err != nil {
		return nil, fmt.Errorf("listen for the proxy: %w", err)
	}
	if fds = []int{proxy}; s.Level == Namespaces {
		for _, name := range []string{"user", "net"} {
			fd, err := unix.Open("/proc/self/ns/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
			if err != nil {
				return fds, fmt.Errorf("open the %s namespace: %w", name, err)
			}
			fds = append(fds, fd)
		}
	}
	return fds, nil
}

// The namespaces that each supervisor has of its own, and the capabilities with which it fills them.
const ownNamespaces = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS

var setupCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}

// join starts a supervisor in the namespaces that it is given, and lasts as long. Only a
// process with one thread can enter a user namespace, which no Go program is.
func join() int {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err := cmp.Or(err, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return cannotStart
	}
	unix.CloseOnExec(userNamespaceFD)
	unix.CloseOnExec(netNamespaceFD)
	var c child
	c.call("enter the session's user namespace", unix.SYS_SETNS, userNamespaceFD, unix.CLONE_NEWUSER)
	c.call("enter the session's network", unix.SYS_SETNS, netNamespaceFD, unix.CLONE_NEWNET)
	c.call("make namespaces", unix.SYS_CLONE, ownNamespaces|uintptr(unix.SIGCHLD))
	c.setCapabilities(1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN)
	for _, capability := range setupCapabilities {
		c.call("keep a capability", unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, capability)
	}
	c.exec("/proc/self/exe", []string{supervisorRole.Name}, nil)
	_, err = c.start(pair[1])
	closeFD(pair[1])
	if err == nil {
		_, err = c.await(pair[0])
	}
	if err != nil {
		refuseSetup(err)
	}
	closeFD(controlFD)
	for {
		if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			return 0
		}
	}
}

// refuseSetup answers the first request in the place of a supervisor that could not be started.
func refuseSetup(why error) {
	gateway, err := openControlConn(controlFD)
	if err != nil {
		return
	}
	defer func() { _ = gateway.Close() }()
	if fds, _ := gateway.receive(&request{}); len(fds) > 0 {
		if answers, err := openControlConn(fds[0]); err == nil {
			_, _ = answers.send(replyOf(why)), answers.Close()
		}
	}
}
