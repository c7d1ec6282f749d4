package chela

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/store"
)

// A Bus carries messages from every source to the inbox, in place of the configured one.
type Bus interface {
	// Publish returns once the envelope is durable. Those of one key must stay in order.
	Publish(ctx context.Context, key string, envelope []byte) error
	// Consume passes envelopes to accept until ctx ends, and is called again if it fails.
	// An envelope may be dropped only once accept has returned nil, and may come twice.
	Consume(ctx context.Context, accept func(envelope []byte) error) error
}

// SetBus makes a gateway use the program's own bus.
func (a *App) SetBus(b Bus) { a.extras.Bus = b }

// Files keeps what the file tools work on, in place of agents.backend. There is then no
// shell, and instructions, memory and skills stay in the workspace.
//
// A space is one person's tree of files. Names are clean and relative, with slashes, and
// "." is the top. A name that does not exist is an [fs.ErrNotExist]. Each context ends
// after a minute, so that storage which hangs stalls no turn.
type Files interface {
	Read(ctx context.Context, space, name string) ([]byte, error)
	Stat(ctx context.Context, space, name string) (FileInfo, error)
	// List returns what is in a folder.
	List(ctx context.Context, space, name string) ([]FileInfo, error)
	// Apply makes all of the changes or none.
	Apply(ctx context.Context, space string, changes []FileChange) error
}

// A FileInfo describes a file or a folder.
type FileInfo struct {
	_ incomparable
	// Name is the last part of its path.
	Name     string
	IsDir    bool
	Size     int64
	Modified time.Time
}

// A FileChange writes a file, with the folders above it, or removes one.
type FileChange struct {
	Name   string
	Data   []byte
	Remove bool
}

// SetFiles makes the file tools use the program's own storage.
func (a *App) SetFiles(f Files) {
	a.extras.Files = func(s store.Space) backend.Folder { return ownFolder{f, s.Agent + "/" + s.Person} }
}

const filesTimeout = time.Minute

type ownFolder struct {
	files Files
	space string
}

func (f FileInfo) entry() backend.Entry {
	entry := backend.Entry{Name: f.Name, Size: f.Size, Modified: f.Modified}
	if f.IsDir {
		entry.Mode = fs.ModeDir
	}
	return entry
}

func (f ownFolder) Close() error { return nil }

func (f ownFolder) Read(name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), filesTimeout)
	defer cancel()
	return f.files.Read(ctx, f.space, name)
}

func (f ownFolder) Stat(name string) (backend.Entry, error) {
	ctx, cancel := context.WithTimeout(context.Background(), filesTimeout)
	defer cancel()
	info, err := f.files.Stat(ctx, f.space, name)
	return info.entry(), err
}

func (f ownFolder) List(name string) (entries []backend.Entry, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), filesTimeout)
	defer cancel()
	infos, err := f.files.List(ctx, f.space, name)
	for _, info := range infos {
		entries = append(entries, info.entry())
	}
	slices.SortFunc(entries, backend.ByName)
	return entries, err
}

func (f ownFolder) Apply(changes ...backend.Change) error {
	var own []FileChange
	for _, c := range changes {
		own = append(own, FileChange{Name: c.Name, Data: c.Data, Remove: c.Remove})
	}
	if own == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), filesTimeout)
	defer cancel()
	return f.files.Apply(ctx, f.space, own)
}
