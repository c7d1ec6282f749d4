package textfile

import (
	"io/fs"
	"os"
	"time"
)

// TimeGrain is how long after one change to a file another may still get the same time.
const TimeGrain = 2 * time.Second

// A Stamp is how a file looked, which spares reading it again. Take it before reading.
type Stamp struct {
	info  fs.FileInfo
	taken time.Time
}

// StampOf returns a file's stamp. That of a file which cannot be seen matches none.
func StampOf(path string) (Stamp, error) {
	info, err := os.Stat(path)
	return Stamp{info, time.Now()}, err
}

// Holds reports whether a later stamp shows the same content. It does not trust one
// that was taken so soon after a change that another could have got the same time.
func (s Stamp) Holds(later Stamp) bool {
	a, b := s.info, later.info
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() &&
		a.ModTime().Equal(b.ModTime()) && s.taken.Sub(a.ModTime()) > TimeGrain
}
