package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// confine gives up every privilege and becomes the command.
func confine(p plan, supervisor controlConn) (int, error) {
	if err := os.Chdir(p.Dir); err != nil {
		return 0, err
	}
	var passed []int
	if p.Level != None {
		// With no_new_privs, not even root gets capabilities back from an exec.
		if err := cmp.Or(dropCapabilities(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
			setLimit(unix.RLIMIT_CPU, int64(p.Limits.CPUSeconds))); err != nil {
			return 0, fmt.Errorf("drop privileges: %w", err)
		}
		if p.Level == Namespaces && p.Limits.Processes > 0 {
			// This counts within the namespace, and stops a fork bomb between two looks of
			// the watch. It does not bind root.
			if err := setLimit(unix.RLIMIT_NPROC, 2*int64(p.Limits.Processes)); err != nil {
				return 0, err
			}
		}
		if err := restrictFiles(p); err != nil {
			return 0, fmt.Errorf("apply Landlock: %w", err)
		}
		requests, err := restrictCalls(p)
		if err != nil {
			return 0, fmt.Errorf("apply seccomp: %w", err)
		}
		passed = []int{requests}
	}
	if err := supervisor.ready(passed...); err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("start %s: %w", p.Args[0], syscall.Exec(p.Args[0], p.Args, p.Env))
}

// dropCapabilities acts on the calling thread.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// setLimit lowers a limit, unless value is zero. The hard limit is one higher, so that
// the signal which names the cause comes before the kill.
func setLimit(resource int, value int64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil || value == 0 {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, uint64(value)), Max: min(limit.Max, uint64(value)+1)})
}
