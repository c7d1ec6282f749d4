package sandbox

import (
	"bufio"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// The broker tells the gateway of each change over a socket, and waits for its answer where
// there is an earlier state to keep. It keeps no journal itself: it opens paths for the command, who could reach through
// /proc any folder that the supervisor held open.
//
// An event is its operation and its paths, each ended by a zero byte, and then one more.

// opEnd follows the last event.
const opEnd FileOp = 'e'

// pastBit is set in the operation of a [FileEvent.Past].
const pastBit = 0x80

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
				observe(FileEvent{Op: OpLost})
			}
			if err != nil || event.Op == opEnd {
				return
			}
			observe(event)
			if !event.Past {
				_, _ = ours.Write([]byte{0}) // If the supervisor is gone, the next read fails.
			}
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
	event := FileEvent{Op: FileOp(op &^ pastBit), Past: op&pastBit != 0}
	if event.Op == OpQuiet {
		event.Open = paths
	} else {
		paths = append(paths, "", "")
		event.Path, event.From = paths[0], paths[1]
	}
	return event, err
}
