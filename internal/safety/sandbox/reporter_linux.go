package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A reporter is the broker's side of the socket for events. Without folders it reports nothing.
type reporter struct {
	gateway int
	folders []string
	temp    string

	// mu is held for the whole of each call, so that no change is half made at an [OpQuiet].
	mu sync.Mutex
	// unsent has events that nothing waits for.
	unsent []byte
	// read has the files whose reading has been told, and written the last way in which each
	// was made or opened for writing since the last OpQuiet.
	read    map[string]bool
	written map[string]FileOp
	// made has the folders that the command has made. fresh has the files and folders that it has
	// made in them, each with the number of OpQuiets before that, whose times are in quiets. A
	// folder is fresh for as long as nothing beneath it had to be waited for.
	made   map[string]bool
	fresh  map[string]int
	quiets []int64
	// busy says that there was an event since the last OpQuiet, or a file open for writing at it.
	busy bool
}

// newReporter takes over the socket, if there is one.
func newReporter(p *plan, socket []int) *reporter {
	r := &reporter{temp: p.Temp}
	if r.forgetAll(); len(socket) > 0 {
		r.gateway, r.folders = socket[0], p.Observed
	}
	return r
}

func (r *reporter) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.folders) > 0 {
		r.queue(opEnd)
		_ = r.flush() // The command is over, so there is nothing to refuse it.
		closeFD(r.gateway)
	}
	r.folders, r.busy = nil, false
}

// folderOf returns the deepest observed folder that has a path, or "".
func (r *reporter) folderOf(path string) (found string) {
	for _, folder := range r.folders {
		if len(folder) > len(found) && Within(path, folder) && !Within(path, r.temp) {
			found = folder
		}
	}
	return found
}

func (r *reporter) queue(op FileOp, paths ...string) {
	r.unsent, r.busy = append(r.unsent, byte(op)), true
	for _, path := range paths {
		r.unsent = append(append(r.unsent, path...), 0)
	}
	r.unsent = append(r.unsent, 0)
}

func (r *reporter) flush() error {
	rest := r.unsent
	for r.unsent = r.unsent[:0]; len(rest) > 0; {
		n, err := unix.SendmsgN(r.gateway, rest, nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return unix.EIO
		}
		rest = rest[max(n, 0):]
	}
	return nil
}

// send tells of a change that is about to be made, and waits until it may be.
func (r *reporter) send(op FileOp, paths ...string) error {
	for _, path := range paths {
		for dir := parent(path); r.made[dir]; dir = parent(dir) {
			delete(r.fresh, dir)
		}
	}
	r.queue(op, paths...)
	if err := r.flush(); err != nil {
		return err
	}
	if n, _ := unix.Read(r.gateway, make([]byte, 1)); n != 1 {
		return unix.EIO
	}
	return nil
}

// batchBytes is how much of such events is sent together.
const batchBytes = 32 << 10

// tell is for a [FileEvent.Past].
func (r *reporter) tell(op FileOp, paths ...string) error {
	if r.queue(op|pastBit, paths...); len(r.unsent) < batchBytes {
		return nil
	}
	return r.flush()
}

// unread reports whether the reading of a file has yet to be told.
func (r *reporter) unread(path string) bool { return !r.read[path] && r.folderOf(path) != "" }

func (r *reporter) reading(path string) error {
	r.read[path] = true
	return r.tell(OpRead, path)
}

func succeeded(err error) bool { return err == nil || errors.Is(err, errAnswered) }

// add is [reporter.change] for an entry that apply makes only if there is none.
func (r *reporter) add(op FileOp, path string, folder bool, apply func() error, from ...string) (err error) {
	// Someone else may have removed what was there.
	delete(r.written, path)
	delete(r.fresh, path)
	if len(from) > 0 || !r.made[parent(path)] {
		err = r.change(op, path, apply, from...)
	} else if err = apply(); succeeded(err) {
		_ = r.tell(op, path) // Without a gateway the command is about to end.
		if (op == OpReplace || folder) && len(r.fresh) < maxFresh {
			r.fresh[path] = len(r.quiets)
		}
	}
	if !succeeded(err) || r.folderOf(path) == "" {
		return err
	}
	delete(r.read, path)
	if op != OpLink {
		r.written[path] = op
	}
	if folder {
		r.made[path] = true
	}
	return err
}

// maxFresh bounds the memory that a command's new files take.
const maxFresh = 250_000

// remove is [reporter.change] for a removal. A file that the command has made needs nothing kept,
// unless somebody has changed it since the command left it. Nor does a fresh folder.
func (r *reporter) remove(at target, apply func() error) error {
	before, fresh := r.fresh[at.real]
	if fresh && before < len(r.quiets) && !r.made[at.real] {
		var stat unix.Stat_t
		fresh = unix.Fstatat(at.dir, at.name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Ctim.Nano() < r.quiets[before]
	}
	if !fresh {
		return r.change(OpRemove, at.real, apply)
	}
	err := apply()
	if err == nil {
		r.forget(at.real)
		_ = r.tell(OpRemove, at.real) // Without a gateway the command is about to end.
	}
	return err
}

// change tells of a change to a path, and then makes it. from is the source, if it has one.
func (r *reporter) change(op FileOp, path string, apply func() error, from ...string) error {
	folder := r.folderOf(path)
	if len(from) > 0 && r.folderOf(from[0]) != folder {
		// A file must not slip out of sight, or into it. Programs copy it instead, as
		// they do in a namespace, where each folder is a mount.
		return unix.EXDEV
	}
	if last, known := r.written[path]; folder == "" || last == op || known && op == OpAttributes {
		return apply()
	}
	if _, fresh := r.fresh[path]; fresh && r.made[path] && op == OpAttributes {
		r.written[path] = op
		_ = r.tell(op, path) // Without a gateway the command is about to end.
		return apply()
	}
	if err := r.send(op, append([]string{path}, from...)...); err != nil {
		return err
	}
	err := apply()
	if !succeeded(err) {
		_ = r.send(OpFailed) // The call fails either way.
		return err
	}
	switch op {
	case OpWrite, OpReplace:
		r.written[path] = op
	case OpMake, OpRemove:
		r.forget(path)
	case OpMove, OpExchange, OpLink:
		r.forgetMoved(append(from, path))
	}
	return err
}

// forget notes that a path may now lead to another file.
func (r *reporter) forget(path string) {
	delete(r.read, path)
	delete(r.written, path)
	delete(r.made, path)
	delete(r.fresh, path)
}

func (r *reporter) forgetMoved(paths []string) {
	for _, path := range paths {
		r.forget(path)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			r.forgetAll()
		}
	}
}

func (r *reporter) forgetAll() {
	r.read, r.written, r.made, r.fresh = map[string]bool{}, map[string]FileOp{}, map[string]bool{}, map[string]int{}
}

const quietEvery = 250 * time.Millisecond

// reportQuiet sends each [OpQuiet], until the command is over.
func (r *reporter) reportQuiet(over <-chan struct{}) {
	for pause := quietEvery; ; {
		select {
		case <-over:
			return
		case <-time.After(pause):
		}
		scan, err := r.quiet()
		if err != nil {
			return // The gateway is gone, which ends the command.
		}
		pause = max(quietEvery, 20*scan)
	}
}

func (r *reporter) quiet() (scan time.Duration, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.busy {
		return 0, nil
	}
	began := time.Now()
	open := slices.DeleteFunc(openForWriting(), func(path string) bool { return r.folderOf(path) == "" })
	scan = time.Since(began)
	r.queue(OpQuiet|pastBit, open...)
	written := r.written
	r.busy, r.written = len(open) > 0, map[string]FileOp{}
	for _, path := range open {
		if _, known := written[path]; known {
			r.written[path] = OpAttributes // The observer still counts it as changing.
		}
	}
	// A file's times come from this clock, which is behind the exact one.
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // At zero, no file counts as untouched.
	r.quiets = append(r.quiets, now.Nano())
	return scan, r.flush()
}

// openForWriting lists the files that the command's processes can write without a further call.
func openForWriting() (paths []string) {
	for _, p := range descendants() {
		dir := fmt.Sprintf("/proc/%d/fd/", p.pid)
		entries, _ := os.ReadDir(dir) // The process may have ended.
		for _, entry := range entries {
			// The mode of such a link is that in which its file was opened.
			if info, err := entry.Info(); err == nil && info.Mode()&0o200 != 0 {
				path, _ := os.Readlink(dir + entry.Name())
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// removedButKept reports whether a file that a process holds open has lost its name and still
// has another. That may be the observer's, who keeps it as it was.
func removedButKept(file target) bool {
	if !strings.HasSuffix(file.real, " (deleted)") {
		return false
	}
	var held, named unix.Stat_t
	if unix.Fstat(file.held, &held) != nil || held.Nlink == 0 {
		return false
	}
	return unix.Lstat(file.real, &named) != nil || named.Ino != held.Ino
}
