package undo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/store"
)

var errRootIsLink = errors.New("its folder has become a link")

// openRoot opens a place's top folder, unless the way there has become a link.
func (p place) openRoot() (*os.Root, error) {
	if resolved, err := filepath.EvalSymlinks(string(p.Root)); err != nil {
		return nil, err
	} else if resolved != string(p.Root) {
		return nil, errRootIsLink
	}
	return os.OpenRoot(string(p.Root))
}

// in calls f with the folder that holds a place, which it reaches through no link.
func (p place) in(f func(dir *os.Root, base string) error) error {
	root, err := p.openRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	dir, err := backend.Descend(root, path.Dir(string(p.Name)))
	if err != nil {
		return err
	}
	defer dir.Close()
	return f(dir, path.Base(string(p.Name)))
}

// A wayIn is [place.in], or a quicker way to do the same.
type wayIn func(p place, f func(dir *os.Root, base string) error) error

// A lastFolder keeps the folders down to the last place open, since the next is mostly near.
type lastFolder struct {
	root  rawText
	names []string
	// dirs has the root, and then one for each name.
	dirs []*os.Root
}

func (l *lastFolder) in(p place, f func(dir *os.Root, base string) error) error {
	names := strings.Split(string(p.Name), "/")
	if l.root != p.Root || len(l.dirs) == 0 {
		l.close()
		root, err := p.openRoot()
		if err != nil {
			return err
		}
		l.root, l.dirs = p.Root, []*os.Root{root}
	}
	shared := 0
	for shared < len(l.names) && shared < len(names)-1 && l.names[shared] == names[shared] {
		shared++
	}
	l.keep(shared + 1)
	for _, name := range names[shared : len(names)-1] {
		dir, err := backend.Descend(l.dirs[len(l.dirs)-1], name)
		if err != nil {
			return err
		}
		l.names, l.dirs = append(l.names, name), append(l.dirs, dir)
	}
	return f(l.dirs[len(l.dirs)-1], names[len(names)-1])
}

// keep closes all but the first few.
func (l *lastFolder) keep(count int) {
	for _, dir := range l.dirs[count:] {
		_ = dir.Close()
	}
	l.names, l.dirs = l.names[:max(count-1, 0)], l.dirs[:count]
}

func (l *lastFolder) close() { l.keep(0) }

// look returns what is at a place now.
func (p place) look() (state, error) { return p.lookBy(place.in) }

func (p place) lookBy(in wayIn) (s state, err error) {
	err = in(p, func(dir *os.Root, base string) (err error) {
		s, err = lookIn(dir, base)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil
	} else if err != nil {
		return state{Kind: unknown}, err
	}
	return s, nil
}

func lookIn(dir *os.Root, base string) (state, error) {
	info, err := dir.Lstat(base)
	if err != nil {
		return state{}, err
	}
	s := stateOf(info)
	if s.Kind == symlink {
		target, err := dir.Readlink(base)
		s.Target = rawText(target)
		return s, err
	}
	return s, nil
}

func (p place) digest() (digest string, err error) {
	err = p.in(func(dir *os.Root, base string) error {
		file, err := workspace.OpenUnlinked(dir, base)
		if err != nil {
			return err
		}
		defer file.Close()
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		digest = fmt.Sprintf("%x", sum.Sum(nil))
		return err
	})
	return digest, err
}

// images keeps the earlier content of one batch's files.
type images struct {
	dir string
	// room is how many more bytes the turn may keep, and maxCopy the most of one copy.
	room, maxCopy int64
	count         int
	// made says that dir exists.
	made bool
}

func (k *Keeper) newImages(id string, of store.UndoTurn) (*images, error) {
	known, err := k.env.DB.UndoTurnOf(of.Run)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return &images{dir: k.dir(id), room: k.config.MaxMB<<20 - known.Bytes, maxCopy: k.config.MaxFileMB << 20}, err
}

const (
	lostToSize = "it was too large to keep (undo.maxFileMb)"
	lostToRoom = "the turn changed more than can be kept (undo.maxMb)"
)

// admit gives a state the name of an image if there is room, and otherwise the reason.
func (im *images) admit(s *state) bool {
	if s.Size > im.room {
		s.Lost = lostToRoom
		return false
	}
	im.count++
	im.room -= s.Size
	s.Image = strconv.Itoa(im.count)
	return true
}

// keep saves the content of the file at a place, which is in the state s. One that is leaving,
// and has no other name by which it could change, is kept without a copy.
func (im *images) keep(in wayIn, p place, s *state, leaving bool) {
	if s.Kind != regular || !im.admit(s) {
		return
	}
	to := filepath.Join(im.dir, s.Image)
	var tooLarge bool
	err := in(p, func(dir *os.Root, base string) error {
		if !im.made {
			if err := os.MkdirAll(im.dir, 0o700); err != nil {
				return err
			}
			im.made = true
		}
		if leaving && s.Inode == 0 && hardLink(dir, base, to) == nil {
			return nil
		}
		tooLarge = s.Size > im.maxCopy
		if tooLarge {
			return nil
		}
		return copyOut(dir, base, to, s.Size)
	})
	if tooLarge {
		im.drop(s)
		s.Lost = lostToSize
	} else if err != nil {
		im.drop(s)
		s.Lost = "no copy could be made (" + cause(err) + ")"
	}
}

// copyOut shares the file's blocks where the file system can.
func copyOut(dir *os.Root, base, to string, size int64) error {
	from, err := workspace.OpenUnlinked(dir, base)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, from, size)
	return errors.Join(err, file.Close())
}

// drop gives up a state's image, if it has one.
func (im *images) drop(s *state) {
	if s.Image != "" {
		_ = os.Remove(filepath.Join(im.dir, s.Image)) // What stays goes with the batch's folder.
		im.room += s.Size
		s.Image = ""
	}
}

// cause returns an error's text without the paths of this host.
func cause(err error) string {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err.Error()
	} else if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err.Error()
	}
	return err.Error()
}
