//go:build unix

package leash

import (
	"os"
	"os/exec"
	"syscall"
)

// Command returns a command whose whole process group is killed when the pipe that
// collar reads is closed. Unlike Linux's parent-death signal, this reaches
// grandchildren and works on macOS. The group also keeps a terminal's Ctrl-C away.
func Command(collar *os.File, argv ...string) (*exec.Cmd, error) {
	const script = `(read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-`
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, argv...)...)
	cmd.ExtraFiles = []*os.File{collar}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd, nil
}
