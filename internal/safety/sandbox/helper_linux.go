package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/reexec"
)

// The gateway starts a supervisor, which stays outside the rules and watches. That
// starts a confiner, which takes the rules upon itself and becomes the command.
var (
	supervisorRole = reexec.Role{Name: "chela-sandbox", Main: func([]string) int { return runHelper(supervise) }}
	confinerRole   = reexec.Role{Name: "chela-confine", Main: func([]string) int { return runHelper(confine) }}
)

// Roles returns the helpers that the sandbox runs this program as.
func Roles() []reexec.Role { return []reexec.Role{supervisorRole, confinerRole} }

// runHelper reads the plan from the parent, carries it out and returns the exit code.
func runHelper(role func(plan, line) (int, error)) int {
	runtime.LockOSThread() // capabilities, Landlock and seccomp belong to a thread
	l, err := openLine(3)
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		return 126
	}
	var p plan
	code := 0
	text, err := bufio.NewReader(l).ReadBytes('\n')
	if err == nil {
		err = codec.Unmarshal(text, &p)
	}
	if err == nil {
		code, err = role(p, l)
	}
	if err != nil {
		fmt.Fprint(l, err)
		code = 126
	}
	return code
}

// A line connects a helper to its parent. The plan goes down it. Up come a zero byte
// once the helper is ready, perhaps with a file, and the text of any error.
type line struct{ *net.UnixConn }

func openLine(fd int) (line, error) {
	file := os.NewFile(uintptr(fd), "line")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return line{}, err
	}
	return line{conn.(*net.UnixConn)}, nil
}

func (l line) ready(fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	_, _, err := l.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

func (l line) awaitReady() (*os.File, error) {
	first, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := l.ReadMsgUnix(first, rights)
	if err != nil {
		return nil, fmt.Errorf("the sandbox's helper ended early: %w", err)
	} else if first[0] != 0 {
		rest, _ := io.ReadAll(l)
		return nil, errors.New(string(first) + string(rest))
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if len(messages) == 0 {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "passed"), nil
}

func (l line) hangUp() { _ = l.CloseWrite() }

// lastWords waits for the helper to let go of the line, and returns its error.
func (l line) lastWords() error {
	if text, _ := io.ReadAll(l); len(text) > 0 {
		return errors.New(string(text))
	}
	return nil
}

func helperCommand(role reexec.Role) *exec.Cmd {
	cmd := role.Command(context.Background())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// startHelper returns once the helper is ready, with the file that it passed up.
func startHelper(cmd *exec.Cmd, p plan) (l line, passed *os.File, err error) {
	text, err := codec.Marshal(p)
	if err != nil {
		return l, nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return l, nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "line")
	defer theirs.Close()
	if l, err = openLine(pair[0]); err != nil {
		return l, nil, err
	}
	cmd.ExtraFiles = []*os.File{theirs}
	if err = cmd.Start(); err != nil {
		return l, nil, errors.Join(err, l.Close())
	}
	theirs.Close()
	if _, err = l.Write(append(text, '\n')); err == nil {
		passed, err = l.awaitReady()
	}
	if err != nil {
		_, _ = l.Close(), cmd.Wait()
	}
	return l, passed, err
}
