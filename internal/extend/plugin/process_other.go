//go:build !linux

package plugin

import "os/exec"

// tie leaves it to the sidecar, which exits when its connection closes.
func tie(*exec.Cmd) {}
