package origin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// clockSlack allows for file systems that keep coarse times.
const clockSlack = 2 * time.Second

// Unseen stands in for events where a command gives none, as outside the sandbox. The command
// is taken to read every file in its folders. The function that is returned finds what it has
// written by looking at them all, and is to be called when it has ended.
func (k *Keeper) Unseen(t *turn.Turn, read, write []string) (ended func() error, err error) {
	began := time.Now().Add(-clockSlack)
	if !t.Outside.Seen() {
		for _, dir := range slices.Concat(read, write) {
			has, err := k.hasOutside(dir)
			if err != nil {
				return nil, err
			} else if has {
				t.Outside.Add("the output of a command that could read files from outside")
				break
			}
		}
	}
	return func() error { return k.markChanged(write, began, k.env.Secrets.Redact(latest(t.Outside.Sources()))) }, nil
}

func (k *Keeper) hasOutside(dir string) (bool, error) {
	f := k.folders().in(dir, ".")
	for _, folder := range arrivals {
		entries, _ := os.ReadDir(filepath.Join(dir, folder.Name)) // It is absent until something arrives.
		for _, entry := range entries {
			if source, err := sourceOf(k.env.DB.Reader, f.child(folder.Name).child(entry.Name())); source != "" || err != nil {
				return err == nil, err
			}
		}
	}
	rows, err := k.env.DB.OriginsIn(f.key(), 1)
	return len(rows) > 0, err
}

func (k *Keeper) markChanged(dirs []string, since time.Time, source string) error {
	if source == "" {
		return nil
	}
	known := k.folders()
	var changed []file
	for _, dir := range dirs {
		// What Chela cannot look at, it cannot read later either.
		_ = filepath.WalkDir(paths.Resolve(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && changedAt(path).After(since) {
				changed = append(changed, known.at(path))
			}
			return nil
		})
	}
	return k.env.DB.Update(func(tx *store.Tx) (err error) {
		for _, f := range changed {
			err = errors.Join(err, set(tx, f, source))
		}
		return err
	})
}
