package backend

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/store"
)

// A checkout is one folder on this node, and its files in the database.
type checkout struct {
	*Checkouts
	*folderState
	dir, name string
	// partly leaves out what is not [onDisk].
	partly bool
	space  store.Space
	head   store.State[head]
}

// folders maps a path to its folderState, which outlasts a change of the config.
var folders sync.Map

type folderState struct {
	mu sync.Mutex
	// trouble says, by name, what the last sync had to leave as it was.
	trouble map[string]error
	// refused remembers the files that the database has refused, so that they are not sent again.
	refused map[string]refusal
}

type refusal struct {
	digest Digest
	until  time.Time
	err    error
}

func (f *folderState) problems(dir string) (problems []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, err := range f.trouble {
		problems = append(problems, fmt.Sprintf("%s is not shared with other nodes: %v", filepath.Join(dir, name), err))
	}
	return problems
}

// problemWith returns the problem with a name, or with a folder above it.
func problemWith(trouble map[string]error, name string) error {
	for trouble[name] == nil && name != "." {
		name = path.Dir(name)
	}
	return trouble[name]
}

// admit refuses a change that would not reach this node's disk.
func (k *checkout) admit(name string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.includes(name) {
		return fmt.Errorf("%s is a name that nodes do not share; choose another", name)
	} else if err := problemWith(k.trouble, name); err != nil {
		return fmt.Errorf("%s is not shared with other nodes: %w", name, err)
	}
	return nil
}

func (k *checkout) sync() error {
	if k.name == "" {
		return errors.New("it is neither a workspace nor in Chela's home")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return Afresh(k.syncOnce)
}

// syncOnce compares each file on disk and in the database with the ledger, which has what
// both last were. It returns [ErrStale] if the database has moved on, by its own doing too.
func (k *checkout) syncOnce() (err error) {
	now, err := k.head.Get(k.DB.Reader)
	if err != nil {
		return err
	}
	if now.ID != "" {
		err = os.MkdirAll(k.dir, 0o700)
	}
	root, openErr := os.OpenRoot(k.dir)
	if err == nil && errors.Is(openErr, fs.ErrNotExist) {
		k.trouble = nil
		return nil
	} else if openErr != nil {
		return cmp.Or(err, openErr)
	}
	defer root.Close()

	before := readLedger(root)
	base := ledger{Head: before.Head, Whole: before.Whole, Files: maps.Clone(before.Files)}
	// Another database, or one restored from a backup, knows nothing of what was agreed.
	otherDatabase := before.Head.ID != now.ID || before.Head.Revision > now.Revision
	if otherDatabase || base.Files == nil {
		base = ledger{Head: head{ID: now.ID}, Files: map[string]version{}}
	}
	local := k.scan(root, base.Files)
	if now.ID == "" {
		if len(local) == 0 {
			return nil
		}
		return cmp.Or(k.DB.Update(func(tx *store.Tx) error { return k.advance(tx, 0) }), ErrStale)
	}
	remote, err := k.remote(base, now)
	if err != nil {
		return err
	}
	defer func() {
		if base.Head != before.Head || base.Whole != before.Whole || !maps.Equal(base.Files, before.Files) {
			err = cmp.Or(base.write(root), err)
		}
	}()

	base.Head, base.Whole = now, false
	whole, pushed := true, false
	for _, name := range syncOrder(base.Files, local, remote) {
		was, ours, theirs := base.Files[name].digest(), local[name].digest(), remote[name].digest()
		starter := DigestOf(workspace.Starter(name))
		var err error
		switch {
		case problemWith(k.trouble, name) != nil:
			whole = whole && was == theirs
			continue
		case ours == theirs:
			base.agree(name, local[name])
		case otherDatabase && now.Revision > 0 && ours == starter && ours != Absent:
			// A new node's starter file gives way to what the database has.
			err = k.pull(root, name, ours, base)
		case theirs == was, was == Absent && ours != Absent && theirs == starter:
			if err = k.push(root, name, ours, theirs, base); err == nil {
				pushed = true
			}
		default:
			err = k.pull(root, name, was, base)
		}
		if errors.Is(err, ErrStale) || errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrClosed) {
			return err
		} else if err != nil {
			k.trouble[name], whole = err, whole && was == theirs
		}
	}
	if pushed {
		return ErrStale
	}
	base.Whole = whole
	return nil
}

// remote lists the database's files, unless the ledger has them all.
func (k *checkout) remote(base ledger, now head) (map[string]version, error) {
	if base.Head == now && base.Whole {
		return maps.Clone(base.Files), nil
	}
	files, err := k.DB.Files(k.space, ".")
	remote := make(map[string]version, len(files))
	for _, file := range files {
		remote[file.Name] = version{Digest: Digest(file.Digest)}
	}
	return remote, err
}

// syncOrder has removals first, since a file may take a folder's place or the reverse.
func syncOrder(base, local, remote map[string]version) []string {
	var removed, rest []string
	all := maps.Clone(base)
	maps.Copy(all, local)
	maps.Copy(all, remote)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if base[name].digest() != Absent && (local[name].digest() == Absent || remote[name].digest() == Absent) {
			removed = append(removed, name)
		} else {
			rest = append(rest, name)
		}
	}
	return append(removed, rest...)
}

// push sends an edit by hand to the database, if that still has theirs.
func (k *checkout) push(root *os.Root, name string, ours, theirs Digest, base ledger) error {
	if last := k.refused[name]; last.digest == ours && time.Now().Before(last.until) {
		return last.err
	}
	data, err := workspace.ReadUnlinked(root, name)
	if now := DigestOf(data, err); now == "" && ours != Absent {
		return err
	} else if now != ours && now != "" {
		return ErrStale
	}
	edit := Edit{Dir: k.dir, Change: Change{Name: name, Data: data, Remove: ours == Absent}, Seen: theirs}
	err = k.DB.Update(func(tx *store.Tx) error { return k.commit(tx, []Edit{edit}) })
	delete(k.refused, name)
	if err == nil {
		base.agree(name, version{Digest: ours})
	} else if !errors.Is(err, ErrStale) && !errors.Is(err, store.ErrUnavailable) {
		if k.refused == nil {
			k.refused = map[string]refusal{}
		}
		k.refused[name] = refusal{ours, time.Now().Add(time.Minute), err}
	}
	return err
}

// pull puts the database's file on disk. What it replaces is set aside, unless that is
// the state which may go.
func (k *checkout) pull(root *os.Root, name string, mayGo Digest, base ledger) error {
	data, err := k.DB.File(k.space, name)
	theirs := DigestOf(data, err)
	if theirs == "" {
		return err
	}
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		// This fails, as it should, unless the folder is empty.
		_ = root.Remove(name)
	}
	old, err := workspace.ReadUnlinked(root, name)
	switch ours := DigestOf(old, err); {
	case ours == "":
		return err
	case ours == theirs:
		base.agree(name, version{Digest: theirs})
		return nil
	case ours != Absent && ours != mayGo && ours != DigestOf(workspace.Starter(name)):
		if err := k.setAside(name, old, ours); err != nil {
			return err
		}
	}
	d := &disk{root: root, place: Place{WriteNoLinks: true}}
	if err := d.Apply(Change{Name: name, Data: data, Remove: theirs == Absent}); err != nil {
		return err
	}
	for dir := path.Dir(name); theirs == Absent && dir != "."; dir = path.Dir(dir) {
		// This fails, as it should, unless the folder is empty.
		_ = root.Remove(dir)
	}
	base.agree(name, version{Digest: theirs})
	return nil
}

func (k *checkout) setAside(name string, data []byte, digest Digest) error {
	to := filepath.Join(k.conflicts(), k.name, fmt.Sprintf("%s.%.8s", name, digest))
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	k.Log.Warn("an edit on disk clashed with another node's, and is set aside", "file", filepath.Join(k.dir, name), "copy", to)
	return textfile.Write(to, data)
}
