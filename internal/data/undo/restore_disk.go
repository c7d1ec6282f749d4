package undo

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/turn"
)

// partName is a restored file until it is whole. A later attempt replaces one that a kill has left.
const partName = ".chela-undo"

const errFolderGone = turn.Notice("the folder that it was in is gone")

func (r *restoration) restoreOnDisk(batch string, s *step, position int) (changed bool, err error) {
	if s.To != "" {
		changed, err = r.moveBack(s)
	} else {
		changed, err = r.restoreFile(batch, s)
	}
	if changed && err == nil {
		r.journal.add(&entry{Op: opRestored, Position: position})
	}
	return changed, err
}

// change makes a change, with its entry in the journal.
func (r *restoration) change(e *entry, apply func() error) error {
	r.journal.record(e)
	err := apply()
	if err != nil && e.Op != opOverwrite {
		r.journal.cancel()
	}
	r.journal.settleAll(false)
	return err
}

// lookFor returns the state at a place, with a digest if only that can tell it from one of some others.
func lookFor(p place, others ...state) (state, error) {
	now, err := p.look()
	for _, other := range others {
		if err == nil && now.Kind == regular && now.Digest == "" && other.Digest != "" && now.Size == other.Size {
			now.Digest, err = p.digest()
		}
	}
	return now, err
}

func (r *restoration) moveBack(s *step) (bool, error) {
	moved := place{s.Root, s.To}
	now, err := moved.look()
	if err != nil {
		return false, err
	}
	origin, err := s.look()
	switch {
	case err != nil:
		return false, err
	case now.Kind == absent && (s.After.Kind == absent || origin.same(s.After)):
		return false, nil
	case !now.same(s.After):
		return false, ErrChangedSince
	case origin.Kind != absent:
		return false, turn.Notice("something else is in its old place now")
	}
	root, err := s.openRoot()
	if err != nil {
		return false, err
	}
	defer root.Close()
	err = r.change(&entry{Op: sandbox.OpMove, place: s.place, From: s.To}, func() error { return root.Rename(string(s.To), string(s.Name)) })
	if errors.Is(err, fs.ErrNotExist) {
		return false, errFolderGone
	}
	return err == nil, err
}

func (r *restoration) restoreFile(batch string, s *step) (bool, error) {
	now, err := lookFor(s.place, s.Before, s.After)
	if err != nil {
		return false, err
	}
	if needed, err := s.mayRestore(now); !needed {
		return false, err
	}
	err = s.in(func(dir *os.Root, base string) error {
		if s.Attributes || s.Before.Kind == directory && now.Kind == directory {
			return r.change(&entry{Op: sandbox.OpAttributes, place: s.place}, func() error { return setAttributes(dir, base, s.Before) })
		}
		if s.Before.Kind == regular && now.Kind != directory {
			return r.restoreContent(r.copyOf(batch, s.Before.Image), s, now, dir, base)
		}
		if now.Kind != absent {
			err := r.change(&entry{Op: sandbox.OpRemove, place: s.place}, func() error { return dir.Remove(base) })
			if errors.Is(err, fs.ErrExist) {
				return turn.Notice("the folder has other things in it")
			} else if err != nil || s.Before.Kind == absent {
				return err
			}
		}
		return r.change(&entry{Op: sandbox.OpMake, place: s.place}, func() error { return remake(dir, base, s.Before) })
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, errFolderGone
	}
	return err == nil, err
}

// remake makes a folder or a link.
func remake(dir *os.Root, base string, s state) error {
	if s.Kind == symlink {
		return dir.Symlink(string(s.Target), base)
	} else if s.Kind != directory {
		return ErrChangedSince
	}
	if err := dir.Mkdir(base, 0o700); err != nil {
		return err
	}
	restoreOwner(dir, base, s)
	return setAttributes(dir, base, s)
}

func setAttributes(dir *os.Root, base string, s state) error {
	if s.Kind == symlink {
		return nil
	}
	// This fails on a file system that has no modes.
	if err := dir.Chmod(base, s.Mode); errors.Is(err, fs.ErrNotExist) || s.Kind != regular {
		return err
	}
	return dir.Chtimes(base, time.Time{}, time.Unix(0, s.Modified))
}

// restoreContent copies an image, which stays as it is for the next undo of the same turn.
func (r *restoration) restoreContent(image string, s *step, now state, dir *os.Root, base string) error {
	if info, err := os.Lstat(image); err != nil || !info.Mode().IsRegular() || info.Size() != s.Before.Size {
		return turn.Notice("its copy is damaged, or not on this machine")
	}
	content, err := os.Open(image)
	if err != nil {
		return err
	}
	defer content.Close()
	if now.Inode != 0 && now.Inode == s.Before.Inode {
		return r.change(&entry{Op: opOverwrite, place: s.place, From: rawText(image)}, func() error { return overwrite(dir, base, content, s.Before) })
	}
	_ = dir.Remove(partName)
	defer func() { _ = dir.Remove(partName) }()
	part, err := dir.OpenFile(partName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(part, content)
	restoreOwner(dir, partName, s.Before)
	if err := cmp.Or(err, part.Close(), setAttributes(dir, partName, s.Before)); err != nil {
		return err
	}
	// A large copy takes its time.
	if latest, err := s.look(); err != nil || latest.Kind != now.Kind || latest.changed != now.changed {
		return cmp.Or[error](err, ErrChangedSince)
	}
	return r.change(&entry{Op: opCopy, place: s.place, From: rawText(image)}, func() error { return dir.Rename(partName, base) })
}

// overwrite writes into a file that has several names, all of which the change has reached.
func overwrite(dir *os.Root, base string, content io.Reader, before state) error {
	file, err := dir.OpenFile(base, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || stateOf(info).Inode != before.Inode {
		return cmp.Or[error](err, ErrChangedSince)
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Truncate(before.Size), setAttributes(dir, base, before))
}
