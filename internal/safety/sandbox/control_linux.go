package sandbox

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/base/codec"
)

// The gateway sends a supervisor each request with a socket of its own, on which the replies come.

// A request has one of its fields.
type request struct {
	// Setup comes first, once. Its reply has the proxy's socket, and at [Namespaces] the user and
	// network namespaces.
	Setup *setup `json:",omitzero"`
	// Run comes with the command's input, output and errors, and perhaps a socket for its events.
	// One reply says that it has started and one how it has ended. Closing the socket ends it.
	Run *plan `json:",omitzero"`
	// Dial is a port of the loopback. Its reply has a connection.
	Dial int `json:",omitzero"`
}

type reply struct {
	Error string `json:",omitzero"`
	Code  int    `json:",omitzero"`
	// Spent says that the supervisor is not as it was before the command, and must run no other.
	Spent bool `json:",omitzero"`
}

func replyOf(err error) reply {
	if err == nil {
		return reply{}
	}
	return reply{Error: err.Error()}
}

// maxPassed is the most descriptors that come with a message.
const maxPassed = 5

// A controlConn carries messages, each its length with any descriptors and then its JSON.
type controlConn struct{ *net.UnixConn }

// openControlConn takes the descriptor over.
func openControlConn(fd int) (controlConn, error) {
	file := os.NewFile(uintptr(fd), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return controlConn{}, err
	}
	return controlConn{conn.(*net.UnixConn)}, nil
}

// newControlPair returns a connection, and the descriptor of its other end.
func newControlPair() (ours controlConn, theirs int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return ours, 0, err
	}
	if ours, err = openControlConn(pair[0]); err != nil {
		closeFD(pair[1])
	}
	return ours, pair[1], err
}

func (c controlConn) send(message any, fds ...int) error {
	text, err := codec.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	data := append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)
	n, _, err := c.WriteMsgUnix(data, rights, nil)
	if err == nil && n < len(data) {
		_, err = c.Write(data[n:])
	}
	return err
}

func (c controlConn) receive(message any) (fds []int, err error) {
	length, rights := make([]byte, 4), make([]byte, unix.CmsgSpace(4*maxPassed))
	n, rightsBytes, _, _, err := c.ReadMsgUnix(length, rights)
	if err != nil {
		return nil, err
	}
	fds = passedIn(rights[:rightsBytes])
	if _, err = io.ReadFull(c, length[n:]); err == nil {
		text := make([]byte, binary.BigEndian.Uint32(length))
		_, err = io.ReadFull(c, text)
		err = cmp.Or(err, codec.Unmarshal(text, message))
	}
	if err != nil {
		closeFDs(fds)
		return nil, err
	}
	return fds, nil
}

// passedIn returns the descriptors of a control message, which the kernel has written.
func passedIn(rights []byte) (fds []int) {
	if messages, _ := unix.ParseSocketControlMessage(rights); len(messages) > 0 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	return fds
}

var errSupervisorGone = errors.New("the sandbox's supervisor has ended")

// awaitReply returns the next reply, with the error that it tells of.
func (c controlConn) awaitReply() (r reply, fds []int, err error) {
	if fds, err = c.receive(&r); err != nil {
		return reply{Spent: true}, nil, errSupervisorGone
	} else if r.Error != "" {
		err = errors.New(r.Error)
	}
	return r, fds, err
}

func closeFDs(fds []int) {
	for _, fd := range fds {
		closeFD(fd)
	}
}
