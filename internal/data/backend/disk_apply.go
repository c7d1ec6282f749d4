package backend

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

func (d *disk) Apply(changes ...Change) error {
	for _, c := range changes {
		if err := d.admit(c.Name); err != nil {
			return err
		}
	}
	return d.applyWith(changes, func() error { return nil })
}

// applyWith writes every new file beside its place before it moves any there, and
// keeps the old ones until last has succeeded too. A crash leaves each file whole.
func (d *disk) applyWith(changes []Change, last func() error) (err error) {
	b := &batch{disk: d, dirs: map[string]*os.Root{}}
	defer func() { err = errors.Join(err, b.finish(err == nil)) }()
	for _, c := range changes {
		if err := b.stage(c); err != nil {
			return fmt.Errorf("cannot change %s: %w", c.Name, d.explain(c.Name, err))
		}
	}
	for _, s := range b.swaps {
		if err := s.swap(); err != nil {
			return err
		}
	}
	return last()
}

// A batch is changes under way. It holds their folders open, so that a path means
// the same from first to last.
type batch struct {
	*disk
	dirs  map[string]*os.Root
	made  []string
	swaps []*swap
}

// A swap is one change. fresh and old name the new and the former file, while they
// stand aside.
type swap struct {
	dir              *os.Root
	name, fresh, old string
	placed           bool
}

func tempName() string { return ".chela-" + rand.Text() }

// folder opens a folder, and makes it if need be.
func (b *batch) folder(name string) (dir *os.Root, err error) {
	if name == "." {
		return b.root, nil
	} else if dir = b.dirs[name]; dir != nil {
		return dir, nil
	}
	parent, err := b.folder(path.Dir(name))
	if err != nil {
		return nil, err
	}
	if err := parent.Mkdir(path.Base(name), 0o755); err == nil {
		b.made = append(b.made, name)
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if _, notLink := parent.Readlink(path.Base(name)); notLink != nil || b.place.WriteNoLinks {
		dir, err = openChild(parent, path.Base(name))
	} else {
		dir, err = b.root.OpenRoot(name)
	}
	if err == nil {
		b.dirs[name] = dir
	}
	return dir, err
}

func (b *batch) stage(c Change) error {
	dir, err := b.folder(path.Dir(c.Name))
	if err != nil {
		return err
	}
	s := &swap{dir: dir, name: path.Base(c.Name)}
	b.swaps = append(b.swaps, s)
	if c.Remove {
		_, err := dir.Lstat(s.name)
		return err
	}
	if target, err := dir.Readlink(s.name); err == nil {
		return fmt.Errorf("it is a link to %s; change that file instead", target)
	}
	if info, err := b.root.Stat(c.Name); err == nil {
		c.Mode = cmp.Or(c.Mode, info.Mode())
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.fresh = tempName()
	file, err := dir.OpenFile(s.fresh, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(c.Mode.Perm(), 0o644))
	if err != nil {
		return err
	}
	if c.Mode != 0 {
		// This undoes the umask. It fails on a file system that has no modes.
		_ = file.Chmod(c.Mode.Perm())
	}
	if c.stream != nil {
		_, err = io.Copy(file, c.stream)
	} else {
		_, err = file.Write(c.Data)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// swap puts the new file in place. A link that has just appeared there is replaced,
// never written through.
func (s *swap) swap() error {
	if info, err := s.dir.Lstat(s.name); err == nil {
		if info.IsDir() {
			return notFile(s.name)
		}
		// With a second name for the old file, the first is never missing.
		old := tempName()
		if s.fresh == "" || s.dir.Link(s.name, old) != nil {
			if err := s.dir.Rename(s.name, old); err != nil {
				return err
			}
		}
		s.old = old
	}
	if s.fresh == "" {
		return nil
	}
	err := s.dir.Rename(s.fresh, s.name)
	s.placed = err == nil
	return err
}

func (s *swap) undo() error {
	if s.old != "" {
		return s.dir.Rename(s.old, s.name)
	} else if s.placed {
		return s.dir.Remove(s.name)
	}
	return nil
}

func (b *batch) finish(keep bool) (err error) {
	for _, s := range slices.Backward(b.swaps) {
		if !keep {
			if failed := s.undo(); failed != nil {
				err = errors.Join(err, fmt.Errorf("%s could not be put back: %w", s.name, failed))
				continue
			}
		}
		// At most one of the two is left, so a failure is expected.
		_, _ = s.dir.Remove(s.fresh), s.dir.Remove(s.old)
		if folder, err := s.dir.Open("."); err == nil {
			// Not every system can sync a folder.
			_, _ = folder.Sync(), folder.Close()
		}
	}
	for _, dir := range b.dirs {
		dir.Close()
	}
	if !keep {
		for _, name := range slices.Backward(b.made) {
			if parent, err := b.descend(path.Dir(name)); err == nil {
				// A folder that has come into use since then stays.
				_, _ = parent.Remove(path.Base(name)), parent.Close()
			}
		}
	}
	return err
}
