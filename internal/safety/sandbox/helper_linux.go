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
func runHelper(role func(plan, controlConn) (int, error)) int {
	runtime.LockOSThread() // Capabilities, Landlock and seccomp belong to a thread.
	control, err := openControlConn(3)
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		return 126
	}
	var p plan
	code := 0
	text, err := bufio.NewReader(control).ReadBytes('\n')
	if err == nil {
		err = codec.Unmarshal(text, &p)
	}
	if err == nil {
		code, err = role(p, control)
	}
	if err != nil {
		fmt.Fprint(control, err)
		code = 126
	}
	return code
}

// A controlConn connects a helper to its parent. The parent sends the plan. The helper
// sends a zero byte once it is ready, perhaps with a file, and the text of any error.
type controlConn struct{ *net.UnixConn }

func openControlConn(fd int) (controlConn, error) {
	file := os.NewFile(uintptr(fd), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return controlConn{}, err
	}
	return controlConn{conn.(*net.UnixConn)}, nil
}

func (control controlConn) ready(fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	_, _, err := control.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

func (control controlConn) awaitReady() (*os.File, error) {
	first, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := control.ReadMsgUnix(first, rights)
	if err != nil {
		return nil, fmt.Errorf("the sandbox's helper ended early: %w", err)
	} else if first[0] != 0 {
		rest, _ := io.ReadAll(control)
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

func (control controlConn) closeWrite() { _ = control.CloseWrite() }

// readError waits for the helper to close its end, and returns its error.
func (control controlConn) readError() error {
	if text, _ := io.ReadAll(control); len(text) > 0 {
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
func startHelper(cmd *exec.Cmd, p plan) (control controlConn, passed *os.File, err error) {
	text, err := codec.Marshal(p)
	if err != nil {
		return control, nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return control, nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "control")
	defer theirs.Close()
	if control, err = openControlConn(pair[0]); err != nil {
		return control, nil, err
	}
	cmd.ExtraFiles = append([]*os.File{theirs}, cmd.ExtraFiles...)
	if err = cmd.Start(); err != nil {
		return control, nil, errors.Join(err, control.Close())
	}
	theirs.Close()
	if _, err = control.Write(append(text, '\n')); err == nil {
		passed, err = control.awaitReady()
	}
	if err != nil {
		_, _ = control.Close(), cmd.Wait()
	}
	return control, passed, err
}
