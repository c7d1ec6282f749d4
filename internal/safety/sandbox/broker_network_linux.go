package sandbox

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// At [Landlock] the broker makes each of a command's sockets, tied to the loopback device for good.
// It keeps a copy until the socket has an address, and binds or connects that copy itself.

// brokeredNetwork has the calls that give a socket an address.
var brokeredNetwork = map[string]func(*call) error{
	"socket":  (*call).socket,
	"bind":    func(c *call) error { return c.address((*call).bind) },
	"connect": func(c *call) error { return c.address((*call).connect) },
}

// maxSockets is how many sockets without an address are kept, and how many connected ones remembered.
const maxSockets = 1024

type heldSocket struct {
	inode      uint64
	fd, family int
}

type sockets struct {
	held      []heldSocket
	connected []uint64
}

func (s *sockets) release(inode uint64) {
	s.held = slices.DeleteFunc(s.held, func(h heldSocket) bool {
		if h.inode == inode {
			closeFD(h.fd)
		}
		return h.inode == inode
	})
}

func (s *sockets) close() {
	for _, h := range s.held {
		closeFD(h.fd)
	}
}

// socket is asked only for TCP, and for the netlink socket by which programs list the interfaces.
func (c *call) socket() error {
	family := c.int(0)
	fd, err := unix.Socket(family, c.int(1)|unix.SOCK_CLOEXEC, c.int(2))
	if err != nil {
		return err
	}
	if family == unix.AF_NETLINK {
		defer closeFD(fd)
		if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
			return err
		}
		return c.answerWith(fd, c.int(1)&unix.SOCK_CLOEXEC)
	}
	var stat unix.Stat_t
	if err := cmp.Or(unix.BindToDevice(fd, loopbackDevice), unix.Fstat(fd, &stat)); err != nil {
		closeFD(fd)
		return err
	}
	if len(c.sockets.held) == maxSockets {
		c.sockets.release(c.sockets.held[0].inode)
	}
	c.sockets.held = append(c.sockets.held, heldSocket{stat.Ino, fd, family})
	return c.answerWith(fd, c.int(1)&unix.SOCK_CLOEXEC)
}

// address reads a call's socket and address, and has act use them if they are TCP's.
func (c *call) address(act func(*call, heldSocket, netip.AddrPort) error) error {
	raw := make([]byte, min(max(c.int(2), 2), unix.SizeofSockaddrInet6))
	if n, err := c.read(1, raw); err != nil || n < len(raw) {
		return unix.EFAULT
	}
	var to netip.Addr
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET && len(raw) >= unix.SizeofSockaddrInet4:
		to = netip.AddrFrom4([4]byte(raw[4:]))
	case family == unix.AF_INET6 && len(raw) >= 24:
		to = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	case family == unix.AF_NETLINK:
		return nil // The socket has had its address from the start.
	case family == unix.AF_UNIX && c.ABI >= abiUnix:
		return errLeftToKernel // Landlock refuses TCP, should the call have become that meanwhile.
	default:
		return unix.EAFNOSUPPORT
	}
	var stat unix.Stat_t
	if err := unix.Stat(fmt.Sprintf("/proc/%d/fd/%d", c.thread, c.int(0)), &stat); err != nil {
		return unix.EBADF
	}
	i := slices.IndexFunc(c.sockets.held, func(h heldSocket) bool { return h.inode == stat.Ino })
	switch {
	case stat.Mode&unix.S_IFMT != unix.S_IFSOCK:
		return unix.ENOTSOCK
	case i < 0 && slices.Contains(c.sockets.connected, stat.Ino):
		return unix.EISCONN
	case i < 0:
		return unix.EINVAL
	}
	err := act(c, c.sockets.held[i], netip.AddrPortFrom(to, binary.BigEndian.Uint16(raw[2:])))
	if err == nil {
		c.sockets.release(stat.Ino)
	}
	return err
}

func (c *call) bind(s heldSocket, at netip.AddrPort) error {
	own, asked := c.supervisor.Loopback, at.Addr()
	if !asked.IsLoopback() && !asked.IsUnspecified() {
		return unix.EADDRNOTAVAIL
	}
	if s.family == unix.AF_INET6 {
		only, err := unix.GetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY)
		if err := cmp.Or(err, unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)); err != nil {
			return err
		}
		if only != 0 || asked == netip.IPv6Loopback() {
			own = own.Next()
		}
	}
	return unix.Bind(s.fd, socketAddress(s.family, own, at.Port()))
}

func (c *call) connect(s heldSocket, to netip.AddrPort) error {
	own, asked := c.supervisor.Loopback, to.Addr()
	if !asked.IsLoopback() && !asked.IsUnspecified() {
		return unix.ENETUNREACH
	}
	if s.family == unix.AF_INET6 {
		_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // The connection fails if this has.
	}
	if err := connectLocal(s.fd, s.family, own, to.Port(), asked.Is6() || asked == own.Next()); err != nil {
		return err
	}
	c.sockets.connected = append(c.sockets.connected[max(0, len(c.sockets.connected)-maxSockets):], s.inode)
	return nil
}
