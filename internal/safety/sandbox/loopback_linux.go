package sandbox

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// Without a network namespace, a session gets two addresses of its own out of 127.0.0.0/8: one that
// stands for localhost, and the next for a server that takes only IPv6. So its servers take no
// address of the host's, and its clients find none of the host's servers there, but for those that
// listen on every address. [connectLocal] keeps them from these.

const loopbackDevice = "lo"

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// newLoopback stays clear of 127.0.0.0/16, where hosts have servers of their own.
func newLoopback() netip.Addr {
	return netip.AddrFrom4([4]byte{127, byte(1 + rand.IntN(254)), byte(rand.IntN(256)), byte(2 + 2*rand.IntN(126))})
}

// socketAddress returns an IPv4 address as a socket of a family takes it.
func socketAddress(family int, at netip.Addr, port uint16) unix.Sockaddr {
	if family == unix.AF_INET6 {
		return &unix.SockaddrInet6{Addr: at.As16(), Port: int(port)}
	}
	return &unix.SockaddrInet4{Addr: at.As4(), Port: int(port)}
}

func newSocket() (int, error) {
	return unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// listenAt listens on any free port.
func listenAt(at netip.Addr) (int, error) {
	socket, err := newSocket()
	if err != nil {
		return 0, err
	}
	if err := cmp.Or(unix.Bind(socket, socketAddress(unix.AF_INET, at, 0)), unix.Listen(socket, unix.SOMAXCONN)); err != nil {
		closeFD(socket)
		return 0, err
	}
	return socket, nil
}

func portOf(socket int) uint16 {
	name, _ := unix.Getsockname(socket) // A socket that listens has one.
	if at, ok := name.(*unix.SockaddrInet4); ok {
		return uint16(at.Port)
	}
	return 0
}

// listensAt reports whether a port of an address has a server.
func listensAt(at netip.Addr, port uint16) bool {
	probe, err := newSocket()
	if err != nil {
		return false
	}
	defer closeFD(probe)
	return cmp.Or(unix.SetsockoptInt(probe, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(probe, socketAddress(unix.AF_INET, at, port))) != nil
}

// connectLocal connects a socket to a port of a session's loopback.
func connectLocal(socket, family int, session netip.Addr, port uint16, preferIPv6 bool) error {
	// Another address of the loopback can be bound only while nobody has the port on all
	// addresses, and for as long as it is, nobody can take it so.
	guard, err := newSocket()
	if err != nil {
		return err
	}
	defer closeFD(guard)
	if port == 0 || unix.Bind(guard, socketAddress(unix.AF_INET, newLoopback(), port)) != nil {
		return unix.ECONNREFUSED
	}
	if second := session.Next(); (preferIPv6 || !listensAt(session, port)) && listensAt(second, port) {
		session = second
	}
	// With this option, the connection would be made only at the first write.
	_ = unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT, 0)
	return connectNow(socket, socketAddress(family, session, port))
}

// connectWait is how long a server whose queue is full gets to make room.
const connectWait = 3 * time.Second

// connectNow returns the outcome of a connection, whether or not its socket blocks.
func connectNow(socket int, to unix.Sockaddr) error {
	flags, err := unix.FcntlInt(uintptr(socket), unix.F_GETFL, 0)
	if err := cmp.Or(err, unix.SetNonblock(socket, true)); err != nil {
		return err
	}
	defer func() { _ = unix.SetNonblock(socket, flags&unix.O_NONBLOCK != 0) }()
	for giveUp := time.Now().Add(connectWait); time.Now().Before(giveUp); {
		// A later call gives the outcome of the first.
		if err := unix.Connect(socket, to); !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY) {
			return err
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: unix.POLLOUT}}, 100)
	}
	// This takes the attempt back, which would otherwise go on unguarded.
	_ = unix.Shutdown(socket, unix.SHUT_RDWR)
	return unix.ETIMEDOUT
}

// dial connects to a server of the supervisor's session.
func (s *supervisor) dial(port int) (socket int, err error) {
	targets := []netip.Addr{localhost}
	if s.Level == Namespaces {
		targets = append(targets, netip.IPv6Loopback())
	}
	for _, to := range targets {
		family := unix.AF_INET
		if to.Is6() {
			family = unix.AF_INET6
		}
		if socket, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
			continue
		}
		if s.Level == Namespaces {
			err = connectNow(socket, socketAddress(family, to, uint16(port)))
		} else {
			err = connectLocal(socket, family, s.Loopback, uint16(port), false)
		}
		if err == nil {
			break
		}
		closeFD(socket)
	}
	return socket, err
}
