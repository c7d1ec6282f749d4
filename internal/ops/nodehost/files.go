package nodehost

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
	"slices"
	"strings"
	"syscall"

	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/safety/sandbox"
)

const maxEntries = 1000

func (h *Host) folders() []string {
	return slices.Concat([]string{h.policy.Folder}, h.policy.Read, h.policy.Write)
}

func (h *Host) notGranted(path string) error {
	return fmt.Errorf("%s is not in a folder that this node grants, or a link leads out of one. It grants %s; only `chela node --read`, run on that machine, adds one",
		path, strings.Join(h.folders(), ", "))
}

// grantFor returns the deepest granted folder that holds a path without links, and the way down from it.
func (h *Host) grantFor(path string) (root, rest string, ok bool) {
	for _, dir := range h.folders() {
		if dir = resolve(dir); sandbox.Within(path, dir) && len(dir) > len(root) {
			root = dir
		}
	}
	rest, err := filepath.Rel(root, path)
	return root, rest, root != "" && err == nil
}

func (h *Host) isHidden(info fs.FileInfo) bool {
	return slices.ContainsFunc(h.hidden, func(path string) bool {
		hidden, err := os.Stat(path)
		return err == nil && os.SameFile(hidden, info)
	})
}

// open opens a granted file or folder. It goes down a step at a time, and checks that what it has
// opened is what it had looked at, so a command that swaps in a link meanwhile gains nothing.
func (h *Host) open(given string) (*os.File, error) {
	path := h.locate(given)
	resolved, _ := filepath.EvalSymlinks(path) // A path that leads nowhere gives "", which is not granted.
	top, rest, granted := h.grantFor(resolved)
	if !granted {
		// One answer for both, so that it does not tell what exists outside.
		return nil, fmt.Errorf("the file does not exist, or %w", h.notGranted(path))
	}
	dir, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	return h.descend(dir, strings.Split(rest, string(filepath.Separator)))
}

func (h *Host) descend(dir *os.Root, names []string) (*os.File, error) {
	defer func() { _ = dir.Close() }()
	errChanged := errors.New("the path changed while it was opened; try again")
	seen, err := dir.Lstat(names[0])
	switch {
	case err != nil:
		return nil, err
	case h.isHidden(seen):
		return nil, fmt.Errorf("%s holds keys, and is never read", names[0])
	case !seen.IsDir() && !seen.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a file nor a folder", names[0])
	case len(names) > 1:
		below, err := dir.OpenRoot(names[0])
		if err != nil {
			return nil, err
		}
		if opened, err := below.Stat("."); err != nil || !os.SameFile(seen, opened) {
			return nil, errors.Join(errChanged, below.Close())
		}
		return h.descend(below, names[1:])
	}
	file, err := dir.OpenFile(names[0], os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(errChanged, file.Close())
	}
	return file, nil
}

func (h *Host) fetch(_ context.Context, p wire.PathParams) (f wire.File, err error) {
	file, err := h.open(p.Path)
	if err != nil {
		return f, err
	}
	defer func() { _ = file.Close() }()
	limit := min(cmp.Or(max(p.MaxBytes, 0), wire.MaxFileBytes), wire.MaxFileBytes)
	tooLarge := fmt.Errorf("the file is larger than the %d bytes that a node sends; split or pack it with a command", limit)
	switch info, err := file.Stat(); {
	case err != nil:
		return f, err
	case info.IsDir():
		f.Code, f.Message = wire.IsFolder, "that is a folder; read it to see its files"
		return f, nil
	case info.Size() > limit:
		return f, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil || int64(len(data)) > limit {
		return f, cmp.Or(err, tooLarge)
	}
	h.Say("Sending %s", h.locate(p.Path))
	return wire.File{FileStatus: wire.FileStatus{OK: true}, Size: len(data), Data: data, SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}, nil
}

func (h *Host) list(_ context.Context, p wire.PathParams) (l wire.Listing, err error) {
	dir, err := h.open(p.Path)
	if err != nil {
		return l, err
	}
	defer func() { _ = dir.Close() }()
	limit := min(cmp.Or(max(p.MaxEntries, 0), maxEntries), maxEntries)
	found, err := dir.Readdir(limit + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return l, err
	}
	l.OK, l.Truncated = true, len(found) > limit
	for _, info := range found[:min(len(found), limit)] {
		l.Entries = append(l.Entries, wire.Entry{Name: info.Name(), Size: info.Size(), IsDir: info.IsDir()})
	}
	slices.SortFunc(l.Entries, func(a, b wire.Entry) int { return cmp.Compare(a.Name, b.Name) })
	return l, nil
}
