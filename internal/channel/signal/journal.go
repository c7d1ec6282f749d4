package signal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/fsnotify/fsnotify"
	"github.com/gofrs/flock"
)

// A journal is the file to which signal-cli writes its output. Signal forgets a message before
// Chela has it, and signal-cli does once it has written it out. In a pipe or a socket it would then
// die with Chela; in a file it waits. A line is blanked when it has been dealt with, which both
// marks the place and leaves no copy of the message behind.
type journal struct {
	// output appends, and is for signal-cli. file reads and blanks.
	output, file *os.File
	offset       int64
	lock         *flock.Flock
	// watcher reports each write.
	watcher *fsnotify.Watcher
}

func openJournal(path string) (_ *journal, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	j := &journal{lock: flock.New(path + ".lock")}
	if held, err := j.lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, errors.New("another Chela, or another account in the config, is using this number")
	}
	defer func() {
		if err != nil {
			j.close()
		}
	}()
	if j.output, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	if j.watcher, err = fsnotify.NewWatcher(); err != nil {
		return nil, err
	}
	return j, j.watcher.Add(path)
}

func (j *journal) close() {
	if j.watcher != nil {
		_ = j.watcher.Close()
	}
	_, _, _ = j.output.Close(), j.file.Close(), j.lock.Close()
}

// read passes on each whole line that is still to be dealt with. One that handle refuses comes again.
func (j *journal) read(handle func(line []byte) error) error {
	rest := bufio.NewReader(io.NewSectionReader(j.file, j.offset, math.MaxInt64-j.offset))
	for {
		line, err := rest.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(bytes.TrimSpace(line)) > 0 {
			if err := handle(line); err != nil {
				return err
			}
			if _, err := j.file.WriteAt(bytes.Repeat([]byte{' '}, len(line)-1), j.offset); err != nil {
				return err
			}
		}
		j.offset += int64(len(line))
	}
}

// empty is for a journal that has been read and has no writer. It reports whether the last line was cut off.
func (j *journal) empty() (cutOff bool, err error) {
	info, err := j.file.Stat()
	if err != nil {
		return false, err
	}
	cutOff, j.offset = info.Size() > j.offset, 0
	return cutOff, j.file.Truncate(0)
}
