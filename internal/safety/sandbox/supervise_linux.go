package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// run runs a command to its end. The supervisor is the ancestor of all that the command starts,
// orphans included, and leaves none of it behind. fds are as [request.Run] says.
func (s *supervisor) run(p *plan, fds []int, gateway controlConn) (result reply) {
	stdio := fds[:3]
	events := newReporter(p, fds[3:])
	defer events.close()
	if err := s.makeTemp(p); err != nil {
		closeFDs(stdio)
		return reply{Error: err.Error(), Spent: true}
	}
	b := &broker{plan: p, supervisor: s, events: events, stderr: stdio[2]}
	failed, over := make(chan error, 3), make(chan struct{})
	var brokering sync.WaitGroup
	s.command = 0
	err := s.startCommand(p, stdio, func(requests int) { brokering.Go(func() { failed <- b.serve(requests) }) })
	closeFDs(stdio[:2])
	exited, emptied := make(chan int, 1), make(chan struct{})
	go reap(s.command, exited, emptied)
	if err == nil {
		err = gateway.send(reply{})
	}
	if err == nil {
		go func() {
			_, _ = io.Copy(io.Discard, gateway)
			failed <- errStopped
		}()
		if p.Level != None {
			go events.reportQuiet(over)
			go func() { failed <- watch(p, over) }()
		}
		result.Code, err = awaitEnd(exited, failed, p.Limits)
	}
	close(over)
	killAll(p.Level, emptied)
	brokering.Wait()
	closeFD(b.stderr)
	result.Error, result.Spent = replyOf(err).Error, !s.clearTemp(p) || b.waiting.Load() > 0 || err != nil
	return result
}

var errStopped = errors.New("the command was stopped")

// awaitEnd passes over a nil from failed, with which the broker says that nobody is left to serve.
func awaitEnd(exited <-chan int, failed <-chan error, limits Limits) (int, error) {
	for {
		select {
		case code := <-exited:
			return code, explainExit(code, limits)
		case err := <-failed:
			if err != nil {
				return signalled + int(unix.SIGKILL), err
			}
		}
	}
}

func (s *supervisor) makeTemp(p *plan) error {
	switch p.Level {
	case Namespaces:
		return cmp.Or(os.Chmod(p.Temp, 0o755), writeTrust(p.Temp, p.Trust))
	case Landlock:
		return cmp.Or(os.Mkdir(p.Temp, 0o700), writeTrust(p.Temp, p.Trust))
	}
	return nil
}

// clearTemp reports whether the next command would find none of this one's temporary files. In a
// namespace, given folders may be mounted among those, so nothing there is removed wholesale.
func (s *supervisor) clearTemp(p *plan) bool {
	switch p.Level {
	case Namespaces:
		if len(p.Trust) > 0 {
			_, _ = os.Remove(filepath.Join(p.Temp, trustFile)), os.Remove(filepath.Join(p.Temp, wgetFile))
		}
		return usageOfRoot() == s.untouched
	case Landlock:
		removeTemp(p.Temp)
		return true
	}
	return false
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
		// No process can slip past this, and the supervisor is process 1, which it leaves out.
		_ = unix.Kill(-1, unix.SIGKILL)
		<-emptied
		return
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
	if os.Remove(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
