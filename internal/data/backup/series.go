package backup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	stampLayout     = "20060102-150405"
	archiveSuffix   = ".tar.gz"
	encryptedSuffix = ".age"
)

// A series is the automatic backups of one home folder. Its id is in their names, so that
// several homes can send their copies to one folder.
type series string

func (s series) prefix() string        { return "auto-" + string(s) + "-" }
func (s series) scratchPrefix() string { return scratchPrefix + s.prefix() }

func (s series) name(t time.Time) string {
	return s.prefix() + t.UTC().Format(stampLayout) + archiveSuffix
}

type member struct {
	file string
	made time.Time
	size int64
}

// in lists the members in dir, the newest first. Those from a clock that was ahead come last.
func (s series) in(dir string) (members []member, err error) {
	entries, err := os.ReadDir(dir)
	var future []member
	for _, e := range slices.Backward(entries) {
		made, ok := s.parse(e.Name())
		if !ok {
			continue
		}
		info, err := e.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		m := member{filepath.Join(dir, e.Name()), made, info.Size()}
		if made.After(time.Now()) {
			future = append(future, m)
		} else {
			members = append(members, m)
		}
	}
	return append(members, future...), err
}

func (s series) parse(name string) (made time.Time, ok bool) {
	stamp, prefixed := strings.CutPrefix(strings.TrimSuffix(name, encryptedSuffix), s.prefix())
	stamp, suffixed := strings.CutSuffix(stamp, archiveSuffix)
	made, err := time.Parse(stampLayout, stamp)
	return made, prefixed && suffixed && err == nil
}

// prune removes the oldest members in dir that are over the config's bounds, but never lastGood.
func (s series) prune(dir, lastGood string, c Config) error {
	members, err := s.in(dir)
	i := slices.IndexFunc(members, func(m member) bool { return m.file == lastGood })
	if i < 0 {
		return err
	}
	count, size := 1, members[i].size
	for _, m := range slices.Delete(members, i, i+1) {
		count, size = count+1, size+m.size
		if count > c.Keep || size > int64(c.MaxBytes) {
			err = errors.Join(err, os.Remove(m.file))
		}
	}
	return err
}
