package textfile

import (
	"fmt"
	"io/fs"
	"os"
	"time"
)

// timeResolution is how long after one change to a file another may still get the same time.
const timeResolution = 2 * time.Second

// A Stamp is a file's size and time, which spare reading it again. Take it before reading.
type Stamp struct {
	Size int64
	// Modified is in Unix nanoseconds.
	Modified int64

	info fs.FileInfo
	// age is how old the last change was when the stamp was taken.
	age time.Duration
}

// NewStamp returns the stamp of a file that has just been looked up.
func NewStamp(info fs.FileInfo) Stamp {
	return Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), info: info, age: time.Since(info.ModTime())}
}

// StampOf returns a file's stamp. That of a file which cannot be seen matches none.
func StampOf(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	return NewStamp(info), nil
}

// Fresh reports whether the stamp was taken so close to a change that another change
// could leave it the same. Such a stamp cannot be trusted.
func (s Stamp) Fresh() bool { return s.age.Abs() <= timeResolution }

// Holds reports whether a later stamp shows the same file with the same content. It
// trusts neither a fresh stamp nor one whose time lay in the future.
func (s Stamp) Holds(later Stamp) bool {
	a, b := s.info, later.info
	return a != nil && b != nil && os.SameFile(a, b) && a.Mode() == b.Mode() &&
		s.Size == later.Size && s.Modified == later.Modified && !s.Fresh() && s.age > 0
}

// String returns "SIZE@MODIFIED", or nothing for a file that could not be seen. This
// form is stored, so it must not change.
func (s Stamp) String() string {
	if s.info == nil {
		return ""
	}
	return fmt.Sprintf("%d@%d", s.Size, s.Modified)
}
