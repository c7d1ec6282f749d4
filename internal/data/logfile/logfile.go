// Package logfile keeps the log in a bounded number of files, and reads it back.
//
// A cursor counts the bytes that were ever logged. A full file is named after the
// cursor at which it ends, so a reader keeps its place through rotations and restarts.
package logfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

const (
	// Name is the file that is being written.
	Name     = "chela.log"
	fullName = "chela-%015d.log"
)

// Dir returns the log's folder in a home folder.
func Dir(home string) string { return filepath.Join(home, "logs") }

// A File takes one whole line with each write. It is safe for concurrent use.
type File struct {
	Dir      string
	MaxBytes int64
	// Keep is how many full files stay.
	Keep int

	mu   sync.Mutex
	file *os.File
	size int64
}

func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.open()
	if err == nil && f.size > 0 && f.size+int64(len(line)) > f.MaxBytes {
		err = errors.Join(f.rotate(), f.open())
	}
	if err != nil {
		return 0, err
	}
	n, err := f.file.Write(line)
	if err != nil {
		// Half a line would spoil the next one.
		return 0, errors.Join(err, f.file.Truncate(f.size))
	}
	f.size += int64(n)
	return n, nil
}

// Close closes the file.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.close()
}

func (f *File) close() (err error) {
	if f.file != nil {
		err, f.file = f.file.Close(), nil
	}
	return err
}

func (f *File) open() error {
	if f.file != nil {
		return nil
	}
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(f.Dir, Name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file, f.size = file, info.Size()
	return nil
}

func (f *File) rotate() error {
	if err := f.close(); err != nil {
		return err
	}
	parts, err := listParts(f.Dir)
	if err != nil {
		return err
	}
	current := parts[len(parts)-1]
	if current.start == current.end {
		// Someone has deleted the file.
		return nil
	}
	err = os.Rename(current.path, filepath.Join(f.Dir, fmt.Sprintf(fullName, current.end)))
	for _, old := range parts[:max(0, len(parts)-max(1, f.Keep))] {
		err = errors.Join(err, os.Remove(old.path))
	}
	return err
}
