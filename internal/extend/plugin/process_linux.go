package plugin

import (
	"os/exec"
	"syscall"
)

// tie makes even a hung sidecar die with the gateway, and its children with it when it
// is ended. Its own process group also keeps Ctrl-C from it, so that it can stop in order.
func tie(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
