package backend

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/store"
)

// What one space can make the database hold.
const (
	maxNameBytes  = 1024
	maxFileBytes  = 16 << 20
	maxSpaceBytes = 256 << 20
	maxSpaceFiles = 10_000
)

// database has only files. A folder exists while a file lies beneath it.
type database struct {
	db    *store.DB
	space store.Space
}

func (database) Close() error { return nil }

func missing(name string) error { return fmt.Errorf("%s: %w", name, fs.ErrNotExist) }

func (d database) Read(name string) ([]byte, error) {
	data, err := d.db.File(d.space, name)
	if !errors.Is(err, store.ErrNotFound) {
		return data, err
	}
	if entry, err := d.Stat(name); err != nil {
		return nil, err
	} else if !entry.Mode.IsDir() {
		// The file was written just after the read above missed it.
		return nil, missing(name)
	}
	return nil, fmt.Errorf("%s is a folder; list it with ls", name)
}

func (d database) Stat(name string) (Entry, error) {
	switch files, err := d.db.Files(d.space, name); {
	case err != nil:
		return Entry{}, err
	case len(files) == 0 && name != ".":
		return Entry{}, missing(name)
	case len(files) == 1 && files[0].Name == name:
		return Entry{Name: path.Base(name), Size: files[0].Size, Modified: files[0].Modified}, nil
	}
	return Entry{Name: path.Base(name), Mode: fs.ModeDir}, nil
}

func (d database) List(name string) ([]Entry, error) {
	files, err := d.db.Files(d.space, name)
	if err != nil {
		return nil, err
	} else if len(files) == 0 && name != "." {
		return nil, missing(name)
	}
	entries := map[string]Entry{}
	for _, file := range files {
		if file.Name == name {
			return nil, notFolder(name)
		}
		if first, _, deeper := strings.Cut(strings.TrimPrefix(file.Name, name+"/"), "/"); deeper {
			entries[first] = Entry{Name: first, Mode: fs.ModeDir}
		} else {
			entries[first] = Entry{Name: first, Size: file.Size, Modified: file.Modified}
		}
	}
	return slices.SortedFunc(maps.Values(entries), ByName), nil
}

// ByName orders entries.
func ByName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

func (d database) Apply(changes ...Change) error {
	if len(changes) == 0 {
		return nil
	}
	return d.db.Update(func(tx *store.Tx) error {
		for _, c := range changes {
			if err := d.change(tx, c); err != nil {
				return err
			}
		}
		return d.checkRoom(tx)
	})
}

func (d database) checkRoom(tx *store.Tx) error {
	files, bytes, err := tx.SpaceUsed(d.space)
	if err == nil && (files > maxSpaceFiles || bytes > maxSpaceBytes) {
		return fmt.Errorf("the folder is full at %d files or %d MiB; delete some with apply_patch", maxSpaceFiles, maxSpaceBytes>>20)
	}
	return err
}

func (d database) change(tx *store.Tx, c Change) error {
	switch there, err := tx.Files(d.space, c.Name); {
	case err != nil:
		return err
	case c.Name == "." || len(there) > 0 && there[0].Name != c.Name:
		return notFile(c.Name)
	case c.Remove && len(there) == 0:
		return missing(c.Name)
	case c.Remove:
		return tx.DeleteFile(d.space, c.Name)
	case len(c.Name) > maxNameBytes || strings.ContainsRune(c.Name, 0):
		return fmt.Errorf("a path has at most %d bytes and no NUL; choose another", maxNameBytes)
	case len(c.Data) > maxFileBytes:
		return fmt.Errorf("%s would be larger than %d MiB; split it", c.Name, maxFileBytes>>20)
	}
	for dir := path.Dir(c.Name); dir != "."; dir = path.Dir(dir) {
		if _, err := tx.File(d.space, dir); err == nil {
			return notFolder(dir)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return tx.PutFile(d.space, c.Name, c.Data)
}
