package backend

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/data/workspace"
)

type disk struct {
	root        *os.Root
	place       Place
	credentials []string
	// hidden and only are what a granted folder leaves out.
	hidden []string
	only   string
}

func (d *disk) Close() error { return d.root.Close() }

func (d *disk) Read(name string) ([]byte, error) {
	file, err := d.open(name)
	if err != nil {
		return nil, err
	}
	return workspace.ReadAndClose(file, name)
}

func (d *disk) open(name string) (*os.File, error) {
	if err := d.admit(name); err != nil {
		return nil, err
	}
	if d.holdsCredentials(name) {
		return nil, fmt.Errorf("%s holds Chela's own credentials, which no tool may read", name)
	}
	if !d.place.ReadNoLinks {
		file, err := workspace.OpenFile(d.root, name)
		return file, d.explain(name, err)
	}
	dir, err := d.descend(path.Dir(name))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return workspace.OpenUnlinked(dir, path.Base(name))
}

// holdsCredentials compares files and not names, so that a link makes no difference.
func (d *disk) holdsCredentials(name string) bool {
	info, err := d.root.Stat(name)
	return err == nil && slices.ContainsFunc(d.credentials, func(file string) bool {
		credentials, err := os.Stat(file)
		return err == nil && (os.SameFile(info, credentials) || credentials.IsDir() && d.beneath(name, credentials))
	})
}

func (d *disk) Stat(name string) (Entry, error) {
	if err := d.admit(name); err != nil {
		return Entry{}, err
	}
	info, err := d.root.Stat(name)
	if err != nil {
		return Entry{}, d.explain(name, err)
	}
	return entryOf(info), nil
}

// explain rewords the refusal to leave the root, for which package os exports no value.
func (d *disk) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if _, escape := d.root.Stat(".."); errors.Is(err, errors.Unwrap(escape)) {
		return fmt.Errorf("%s goes through a link that is absolute or leads out of the folder; use a real path inside it", name)
	}
	return err
}

func (d *disk) List(name string) (entries []Entry, err error) {
	// Opening a pipe would wait for its writer.
	if entry, err := d.Stat(name); err != nil {
		return nil, err
	} else if !entry.Mode.IsDir() {
		return nil, notFolder(name)
	}
	// Package io/fs is of no use here, since it refuses names that are not UTF-8.
	dir, err := d.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	found, err := dir.Readdir(0)
	for _, info := range found {
		entries = append(entries, entryOf(info))
	}
	slices.SortFunc(entries, ByName)
	return entries, err
}

func entryOf(info fs.FileInfo) Entry {
	return Entry{Name: info.Name(), Size: info.Size(), Mode: info.Mode(), Modified: info.ModTime()}
}

func (d *disk) descend(name string) (*os.Root, error) { return Descend(d.root, name) }

// Descend opens a folder one step at a time, and checks that no step was a link.
func Descend(root *os.Root, name string) (*os.Root, error) {
	dir, err := root.OpenRoot(".")
	for part := range strings.SplitSeq(name, "/") {
		if err != nil {
			break
		}
		parent := dir
		dir, err = openChild(parent, part)
		parent.Close()
	}
	return dir, err
}

func openChild(parent *os.Root, name string) (*os.Root, error) {
	seen, err := parent.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case seen.Mode()&fs.ModeSymlink != 0:
		return nil, fmt.Errorf("%s is a link; use the path that it leads to", name)
	case !seen.IsDir():
		return nil, notFolder(name)
	}
	child, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := child.Stat("."); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(fmt.Errorf("%s was replaced just now; try again", name), child.Close())
	}
	return child, nil
}

func notFolder(name string) error {
	return fmt.Errorf("%s is a file, not a folder; choose another path", name)
}

func notFile(name string) error { return fmt.Errorf("%s is a folder; name a file", name) }
