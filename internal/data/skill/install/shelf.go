package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/data/skill"
)

// shelfLife is how long a skill that is not installed is kept, for an approval or an undo.
const shelfLife = 30 * 24 * time.Hour

// A Shelf keeps skills beside a folder of them, where nothing loads them. Each goes by a digest
// of its files, so that what is installed later is what was looked at.
type Shelf struct{ Skills string }

func (s Shelf) dir(digest string) string { return filepath.Join(s.Skills, ".shelf", digest) }

// A Shelved skill has been fetched and checked.
type Shelved struct {
	Name, Description, Digest string
	Files                     int
	Warnings                  []string
}

// Fetch puts the skills of a source on the shelf.
func (s Shelf) Fetch(ctx context.Context, o Options) (all []Shelved, err error) {
	if err := s.prune(); err != nil {
		return nil, err
	}
	if o.Into, err = os.MkdirTemp(s.dir(""), "fetch-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.Into)) }()
	installed, err := Run(ctx, o)
	if err != nil {
		return nil, err
	}
	for _, one := range installed {
		next := Shelved{Name: one.Name, Warnings: one.Warnings}
		read, _, err := skill.Read(skill.Find(one.Dir)[0])
		if err == nil {
			next.Description = read.Description
			next.Digest, next.Files, err = digest(one.Dir)
		}
		if err == nil {
			err = s.put(one.Dir, next.Digest)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, next)
	}
	return all, nil
}

func (s Shelf) prune() error {
	if err := os.MkdirAll(s.dir(""), 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.dir(""))
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > shelfLife {
			err = errors.Join(err, os.RemoveAll(s.dir(entry.Name())))
		}
	}
	return err
}

func (s Shelf) put(dir, digest string) error {
	if err := errors.Join(os.MkdirAll(s.dir(""), 0o755), os.RemoveAll(s.dir(digest))); err != nil {
		return err
	}
	if err := os.Rename(dir, s.dir(digest)); err != nil {
		return err
	}
	return os.Chtimes(s.dir(digest), time.Now(), time.Now())
}

// Installed returns the digest of the installed skill with a name, or "" if there is none.
func (s Shelf) Installed(name string) (string, error) {
	sum, _, err := digest(filepath.Join(s.Skills, name))
	return sum, err
}

// The reasons for which [Shelf.Swap] changes nothing.
var (
	ErrChangedSince = errors.New("it has been changed since")
	ErrGone         = errors.New("its files are no longer kept")
)

// Swap replaces one version of a skill with another from the shelf. An empty digest stands for
// none. If it is cut short, the same call goes on from there.
func (s Shelf) Swap(name, from, to string) error {
	now, err := s.Installed(name)
	if err != nil || now == to {
		return err
	} else if now != from && now != "" {
		return ErrChangedSince
	}
	if to != "" {
		if kept, _, err := digest(s.dir(to)); err != nil || kept != to {
			return cmp.Or(err, ErrGone)
		}
	}
	dir := filepath.Join(s.Skills, name)
	if now != "" {
		err = s.put(dir, now)
	}
	if err != nil || to == "" {
		return err
	}
	return os.Rename(s.dir(to), dir)
}

// digest hashes the names and the content of a folder's files. It is "" if there is no such folder.
func digest(dir string) (sum string, files int, err error) {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return "", 0, nil
	}
	all := sha256.New()
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		size, err := io.Copy(all, file)
		fmt.Fprintf(all, "%q %d\n", name, size)
		files++
		return err
	})
	return fmt.Sprintf("%.16x", all.Sum(nil)), files, err
}
