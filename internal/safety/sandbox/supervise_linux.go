package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// supervise runs the command and returns its exit code. It is the ancestor of all
// that the command starts, orphans included, and leaves none of it behind.
func supervise(p plan, gateway controlConn) (code int, err error) {
	// Caught rather than ignored, which the command would inherit.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT)
	events := newReporter(p)
	var sockets []int
	switch p.Level {
	case Namespaces:
		if err = buildRoot(p); err == nil {
			sockets, err = buildNetwork(p.Proxy)
		}
	case Landlock:
		err = os.Mkdir(p.Temp, 0o700)
		defer removeTemp(p.Temp)
	}
	// The broker writes for the command, so it shares the limit on files.
	if err := cmp.Or(err, writeTrust(p.Temp, p.Trust), setLimit(unix.RLIMIT_FSIZE, p.Limits.FileBytes), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return 0, err
	}

	cmd := helperCommand(confinerRole)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = os.Stdin, os.Stdout, os.Stderr, p.Terminal
	confiner, requests, err := startHelper(cmd, p)
	if err != nil {
		return 0, err
	}
	exited, emptied := make(chan int, 1), make(chan struct{})
	go reap(cmd.Process.Pid, exited, emptied)
	defer killAll(p.Level, emptied)
	failed := make(chan error, 3)
	if requests != nil {
		go func() { failed <- serveBroker(requests, p, events) }()
	}
	if len(p.Observed) > 0 {
		go events.reportQuiet()
	}
	if err := cmp.Or(confiner.readError(), gateway.ready(sockets...)); err != nil {
		return 0, err
	}
	go func() {
		_, _ = io.Copy(io.Discard, gateway)
		failed <- nil
	}()
	if p.Level != None {
		go func() { failed <- watch(p) }()
	}
	select {
	case code = <-exited:
		return code, explainExit(code, p.Limits)
	case err = <-failed:
		return signalled + int(unix.SIGKILL), err
	}
}

// signalled plus a signal is the exit code of a process that the signal ended.
const signalled = 128

func explainExit(code int, limits Limits) error {
	switch signal := unix.Signal(code - signalled); {
	case signal == unix.SIGXCPU && limits.CPUSeconds > 0:
		return overLimit(fmt.Sprintf("%d s of CPU time", limits.CPUSeconds), "cpuSeconds")
	case signal == unix.SIGXFSZ && limits.FileBytes > 0:
		return overLimit(fmt.Sprintf("%d MB in one file", limits.FileBytes>>20), "fileMb")
	}
	return nil
}

func overLimit(limit, key string) error {
	return fmt.Errorf("the command was killed for using more than %s; the owner can raise tools.exec.limits.%s", limit, key)
}

// reap collects children until there are none.
func reap(command int, exited chan<- int, emptied chan<- struct{}) {
	defer close(emptied)
	for {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, unix.WALL, nil); {
		case errors.Is(err, unix.ECHILD):
			return
		case pid == command && status.Signaled():
			exited <- signalled + int(status.Signal())
		case pid == command:
			exited <- status.ExitStatus()
		}
	}
}

func killAll(level Level, emptied <-chan struct{}) {
	if level == Namespaces {
		return // The kernel kills them all when process 1 ends.
	}
	// An unconfined command can leave processes that are not ours to kill, through sudo.
	for giveUp := time.Now().Add(outputGrace); level != None || time.Now().Before(giveUp); {
		select {
		case <-emptied:
			return
		case <-time.After(time.Millisecond):
		}
		for _, p := range descendants() {
			// Its group holds only descendants, and takes along a child forked just now.
			_ = unix.Kill(p.pid, unix.SIGKILL)
			if p.group > 1 && p.group != os.Getpid() {
				_ = unix.Kill(-p.group, unix.SIGKILL)
			}
		}
	}
}

// removeTemp also removes folders that were made read-only, as Go's modules are.
func removeTemp(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
