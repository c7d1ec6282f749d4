package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The broker tells the gateway of each change over a socket, and waits for its answer. It
// keeps no journal itself: it opens paths for the command, who could reach through
// /proc any folder that the supervisor held open.
//
// An event is its operation and its paths, each ended by a zero byte, and then one more.

// eventsFD is the supervisor's end of the socket.
const eventsFD = 4

// observedFolders returns the folders of which a command's observer is told.
func observedFolders(c Command) (folders []string) {
	if c.Observe == nil {
		return nil
	}
	for _, path := range slices.Concat(c.Read, c.Write, []string{c.Workspace, c.Home}) {
		if path != "" {
			folders = append(folders, resolve(path))
		}
	}
	return folders
}

// serveEvents returns the supervisor's end of the socket, and what waits until that is closed
// and the last event has been observed.
func serveEvents(observe func(FileEvent)) (theirs *os.File, wait func(), err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		ours := os.NewFile(uintptr(pair[0]), "events")
		defer ours.Close()
		for events := bufio.NewReader(ours); ; {
			event, err := readEvent(events)
			if err != nil {
				return
			}
			observe(event)
			_, _ = ours.Write([]byte{0}) // If the supervisor is gone, the next read fails.
		}
	})
	return os.NewFile(uintptr(pair[1]), "events"), serving.Wait, nil
}

func readEvent(r *bufio.Reader) (FileEvent, error) {
	op, err := r.ReadByte()
	var paths []string
	for err == nil {
		var path string
		path, err = r.ReadString(0)
		if len(path) <= 1 {
			break
		}
		paths = append(paths, path[:len(path)-1])
	}
	if FileOp(op) == OpQuiet {
		return FileEvent{Op: OpQuiet, Open: paths}, err
	}
	paths = append(paths, "", "")
	return FileEvent{Op: FileOp(op), Path: paths[0], From: paths[1]}, err
}

// A reporter is the broker's side of the socket. Without folders it reports nothing.
type reporter struct {
	gateway *os.File
	folders []string
	temp    string

	// mu is held for the whole of each call, so that no change is half made at an [OpQuiet].
	mu sync.Mutex
	// read has the files whose reading has been told, and written the last way in which each
	// was opened for writing since the last OpQuiet.
	read    map[string]bool
	written map[string]FileOp
	// busy says that there was a change since the last OpQuiet, or a file open for writing at it.
	busy bool
}

func newReporter(p plan) *reporter {
	r := &reporter{folders: p.Observed, temp: p.Temp, read: map[string]bool{}, written: map[string]FileOp{}}
	if len(r.folders) > 0 {
		unix.CloseOnExec(eventsFD)
		r.gateway = os.NewFile(eventsFD, "events")
	}
	return r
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

func (r *reporter) send(op FileOp, paths ...string) error {
	message := []byte{byte(op)}
	for _, path := range paths {
		message = append(append(message, path...), 0)
	}
	_, err := r.gateway.Write(append(message, 0))
	if err == nil {
		_, err = r.gateway.Read(make([]byte, 1))
	}
	if err != nil {
		return unix.EIO
	}
	return nil
}

// reading tells of a file that is about to be read, once.
func (r *reporter) reading(path string) error {
	if r.read[path] || r.folderOf(path) == "" {
		return nil
	}
	r.read[path] = true
	return r.send(OpRead, path)
}

// change tells of a change to a path, and then makes it. from is the source, if it has one.
func (r *reporter) change(op FileOp, path string, apply func() error, from ...string) error {
	folder := r.folderOf(path)
	if len(from) > 0 && r.folderOf(from[0]) != folder {
		// A file must not slip out of sight, or into it. Programs copy it instead, as
		// they do in a namespace, where each folder is a mount.
		return unix.EXDEV
	}
	if folder == "" || r.written[path] == op {
		return apply()
	}
	if err := r.send(op, append([]string{path}, from...)...); err != nil {
		return err
	}
	r.busy = true
	err := apply()
	if err != nil && !errors.Is(err, errAnswered) {
		_ = r.send(OpFailed) // The call fails either way.
		return err
	}
	switch op {
	case OpWrite, OpReplace:
		r.written[path] = op
	case OpAttributes:
	default:
		r.forget(op, append(from, path))
	}
	return err
}

// forget notes that paths may now lead to other files.
func (r *reporter) forget(op FileOp, paths []string) {
	for _, path := range paths {
		delete(r.read, path)
		delete(r.written, path)
		if info, err := os.Lstat(path); op != OpMake && err == nil && info.IsDir() {
			r.read, r.written = map[string]bool{}, map[string]FileOp{}
		}
	}
}

const quietEvery = 250 * time.Millisecond

// reportQuiet sends each [OpQuiet].
func (r *reporter) reportQuiet() {
	for pause := quietEvery; ; {
		time.Sleep(pause)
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
	r.busy, r.written = len(open) > 0, map[string]FileOp{}
	return scan, r.send(OpQuiet, open...)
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
	if unix.Stat(file.handle, &held) != nil || held.Nlink == 0 {
		return false
	}
	return unix.Lstat(file.real, &named) != nil || named.Ino != held.Ino
}
