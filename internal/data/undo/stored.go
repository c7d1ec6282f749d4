package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/store"
)

// A storage says where a file is that the disk does not have alone, in words that hold on every node.
type storage struct {
	Space store.Space `json:"space"`
	// Checkout, if set, takes the place of Space. It is a folder of notes beneath the home folder.
	Checkout string `json:"checkout,omitzero"`
}

// storedFiles are read and written whole.
type storedFiles interface {
	Read(name string) ([]byte, error)
	Apply(changes ...backend.Change) error
	Close() error
}

func (k *Keeper) openStored(s storage) (storedFiles, error) {
	if s.Checkout != "" && k.files.Checkouts == nil {
		return nil, errors.New("notes are no longer kept in the database")
	} else if s.Checkout != "" {
		return &checkout{checkouts: k.files.Checkouts, dir: filepath.Join(k.env.Home, s.Checkout)}, nil
	}
	dir, err := workspace.OfSpace(k.env, s.Space)
	if err != nil {
		return nil, err
	}
	return k.files.OpenAt(backend.Place{Space: s.Space, Dir: dir, ReadNoLinks: true, WriteNoLinks: true})
}

// readStored returns a file's state and content.
func (k *Keeper) readStored(s storage, name string) (state, []byte, error) {
	files, err := k.openStored(s)
	if err != nil {
		return state{Kind: unknown}, nil, err
	}
	defer func() { _ = files.Close() }()
	return readFrom(files, name)
}

func readFrom(files storedFiles, name string) (state, []byte, error) {
	data, err := files.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil, nil
	} else if err != nil {
		return state{Kind: unknown}, nil, err
	}
	return contentState(data), data, nil
}

// A checkout is a folder of notes that nodes share. It changes only the file that it read last,
// and only if no other node has since.
type checkout struct {
	checkouts *backend.Checkouts
	dir       string
	seen      backend.Digest
}

func (c *checkout) Close() error { return nil }

func (c *checkout) Read(name string) (data []byte, err error) {
	if err := c.checkouts.Sync(c.dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(c.dir)
	if err == nil {
		defer root.Close()
		data, err = workspace.ReadFile(root, name)
	}
	c.seen = backend.DigestOf(data, err)
	return data, err
}

func (c *checkout) Apply(changes ...backend.Change) error {
	return c.checkouts.Commit(backend.Edit{Dir: c.dir, Change: changes[0], Seen: c.seen})
}
