package backend

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/store"
)

// Checkouts lets nodes without a shared disk have the same instructions, notes, skills and
// workflows. The database is the truth. Each node has a copy on disk, which it brings up
// to date before use, and from which it takes what was edited by hand.
//
// Folders are named by their paths on this node: a workspace, or one beneath Home. On a
// nil Checkouts, Sync does nothing.
type Checkouts struct {
	DB   *store.DB
	Log  *slog.Logger
	Home string
	// Agents has the agent of each workspace.
	Agents map[string]string
}

// ErrStale says that another node changed a file between its reading and its writing.
var ErrStale = errors.New("the file was changed elsewhere just now; try again")

// Afresh runs f again while it fails with [ErrStale], which means that another got through.
func Afresh(f func() error) (err error) {
	for range 100 {
		err = f()
		if !errors.Is(err, ErrStale) {
			break
		}
	}
	return err
}

// A Digest tells contents apart.
type Digest string

// Absent is the digest of a file that does not exist.
const Absent Digest = "absent"

// DigestOf takes the results of reading a file. It is empty after a failure.
func DigestOf(data []byte, err error) Digest {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrNotFound) {
		return Absent
	} else if err != nil {
		return ""
	}
	return Digest(store.FileDigest(data))
}

// An Edit is a change that was made from a known state of its file.
type Edit struct {
	// Dir is the folder that Name is in.
	Dir string
	Change
	// Seen is what the file must still be. Empty replaces anything.
	Seen Digest

	// space takes the place of Dir for a file that is only in the database.
	space store.Space
}

// A head rises with every change to a checkout. Its id tells one database from another.
type head struct {
	ID       string `json:"id"`
	Revision int64  `json:"revision"`
}

// Sync brings a folder and the database in line with each other. A file that cannot be
// shared does not fail it, and is among the [Checkouts.Problems].
func (c *Checkouts) Sync(dirs ...string) error {
	for i := 0; c != nil && i < len(dirs); i++ {
		if err := c.open(dirs[i]).sync(); err != nil {
			return fmt.Errorf("bring %s up to date: %w", dirs[i], err)
		}
	}
	return nil
}

// Commit makes all of the edits in the database or none, and then on disk.
func (c *Checkouts) Commit(edits ...Edit) error {
	var dirs []string
	for _, e := range edits {
		if e.Dir == "" {
			continue
		}
		if err := c.open(e.Dir).admit(e.Name); err != nil {
			return err
		}
		if !slices.Contains(dirs, e.Dir) {
			dirs = append(dirs, e.Dir)
		}
	}
	if err := c.DB.Update(func(tx *store.Tx) error { return c.commit(tx, edits) }); err != nil {
		return err
	}
	if err := c.Sync(dirs...); err != nil {
		// The change is committed. If the failure lasts, the next reader gets it.
		c.Log.Warn("a change is in the database, but not yet on this node's disk", "error", err)
	}
	return nil
}

func (c *Checkouts) commit(tx *store.Tx, edits []Edit) error {
	touched := map[store.Space]*checkout{}
	for _, e := range edits {
		var into *checkout
		if e.Dir != "" {
			into = c.open(e.Dir)
			e.space = into.space
		}
		touched[e.space] = into
		if e.Seen != "" {
			if data, err := tx.File(e.space, e.Name); DigestOf(data, err) == "" {
				return err
			} else if DigestOf(data, err) != e.Seen {
				return ErrStale
			}
		}
		if err := (database{c.DB, e.space}).change(tx, e.Change); err != nil {
			return err
		}
	}
	for space, into := range touched {
		err := database{c.DB, space}.checkRoom(tx)
		if err == nil && into != nil {
			err = into.advance(tx, 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RemoveAll empties a folder on every node, and removes it from this one's disk.
func (c *Checkouts) RemoveAll(dir string) error {
	if c == nil {
		return os.RemoveAll(dir)
	}
	k := c.open(dir)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := c.DB.Update(func(tx *store.Tx) error {
		if removed, err := tx.DeleteFiles(k.space); err != nil || removed == 0 {
			return err
		}
		return k.advance(tx, 1)
	}); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func (k *checkout) advance(tx *store.Tx, by int64) error {
	h, err := k.head.Get(tx.Reader)
	if err != nil {
		return err
	}
	h.Revision += by
	if h.ID == "" {
		h.ID = rand.Text()
	}
	return k.head.Set(tx, h)
}

// IsCheckedOut reports whether a folder has ever had files in common with a database.
func IsCheckedOut(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ledgerName))
	return err == nil
}

// Problems lists the files that this node could not share, and edits that it has set aside.
func (c *Checkouts) Problems() (problems []string) {
	for dir, f := range folders.Range {
		if k := c.open(dir.(string)); k.space.Agent != "" {
			problems = append(problems, f.(*folderState).problems(dir.(string))...)
		}
	}
	slices.Sort(problems)
	if len(problems) > maxProblems {
		problems = append(problems[:maxProblems], fmt.Sprintf("%d more files are not shared", len(problems)-maxProblems))
	}
	// The folder does not exist until the first conflict.
	if aside, _ := os.ReadDir(c.conflicts()); len(aside) > 0 {
		problems = append(problems, "edits on this node's disk clashed with another node's, and were moved to "+c.conflicts()+"; merge them, then delete that folder")
	}
	return problems
}

const maxProblems = 10

func (c *Checkouts) conflicts() string { return filepath.Join(c.Home, "conflicts") }

// open names a folder as every node does. The name is empty for one that is not c's.
func (c *Checkouts) open(dir string) *checkout {
	k := &checkout{Checkouts: c, dir: dir}
	if agent, ok := c.Agents[dir]; ok {
		k.name, k.partly = "workspaces/"+agent, true
	} else if name, err := filepath.Rel(c.Home, dir); err == nil && filepath.IsLocal(name) {
		k.name = filepath.ToSlash(name)
		k.partly = strings.HasPrefix(k.name, "people/")
	}
	state, _ := folders.LoadOrStore(dir, &folderState{})
	k.folderState, k.head = state.(*folderState), store.State[head]("checkout of "+k.name)
	if k.name != "" {
		// No agent's id starts with a slash, so the two cannot collide.
		k.space.Agent = "/" + k.name
	}
	return k
}
