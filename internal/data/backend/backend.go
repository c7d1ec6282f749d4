// Package backend keeps the files that tools work on: on disk, or in the database.
package backend

import (
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Kind says where files are kept.
type Kind string

// The kinds. The first two keep files on disk.
const (
	LocalShell Kind = "local_shell"
	Filesystem Kind = "filesystem"
	// State keeps each conversation's files in the database.
	State Kind = "state"
	// Store keeps files in the database, across an agent's conversations.
	Store Kind = "store"
)

// A Backend opens folders. Its zero value keeps files on disk.
type Backend struct {
	Kind Kind
	DB   *store.DB
	// Own, if set, takes the place of the database.
	Own func(store.Space) Folder
	// Checkouts, if set, has the database keep the rest of [Store] too.
	Checkouts *Checkouts
	// Credentials are files and folders that are never read, even in a workspace that contains them.
	Credentials []string
	// Grants is nil unless files are on disk.
	Grants *Grants
	// Recorder, if set, is told of all that goes through [Backend.Open].
	Recorder Recorder
}

// A Folder is one person's tree of files. Names are clean, relative and written
// with slashes; "." is the top. Nothing outside is reached, by name or by link.
type Folder interface {
	// Read returns the content of a regular file.
	Read(name string) ([]byte, error)
	Stat(name string) (Entry, error)
	// List returns a folder's entries, sorted by name.
	List(name string) ([]Entry, error)
	// Apply makes all of the changes or none. No two may have the same name.
	Apply(changes ...Change) error
	Close() error
}

// An Entry is a file or a folder.
type Entry struct {
	// Name is the last part of its path.
	Name     string
	Size     int64
	Mode     fs.FileMode
	Modified time.Time
}

// A Change writes a file, with the folders above it, or removes one.
type Change struct {
	Name   string
	Data   []byte
	Remove bool
	// Mode is zero to keep the file's. The database has no modes.
	Mode fs.FileMode

	// stream takes the place of Data, on disk only.
	stream io.Reader
}

// A Place says which folder to open, and how.
type Place struct {
	store.Space
	// Dir is the folder on disk.
	Dir string
	// ReadNoLinks and WriteNoLinks refuse a name that leads through a link, even one
	// that appears while the name is in use.
	ReadNoLinks, WriteNoLinks bool
}

// Space returns the space of a turn. No two people share one, except owners.
func (b Backend) Space(t *turn.Turn) store.Space {
	s := store.Space{Agent: t.Agent()}
	if t.Group {
		s.Person = t.User() + " in " + string(t.Session)
	} else if t.Role != turn.Owner {
		s.Person = t.User()
	}
	if b.Kind == State {
		s.Conversation = t.Claim.Conversation
	}
	return s
}

// Open opens a turn's folder.
//
// Whether an untrusted turn may change a file is decided from its name, beforehand.
// Such a turn writes through no link, so that a command cannot make the name mean
// another file in between.
func (b Backend) Open(t *turn.Turn) (Folder, error) {
	folder, err := b.OpenAt(Place{Space: b.Space(t), Dir: t.Dir, WriteNoLinks: t.Outside.Seen()})
	if err != nil {
		return nil, err
	}
	return b.record(folder, t, t.Dir), nil
}

func (b Backend) record(folder Folder, t *turn.Turn, dir string) Folder {
	if b.Recorder == nil {
		return folder
	}
	return &recorded{Folder: folder, recorder: b.Recorder, turn: t, dir: dir}
}

// OpenAt opens a folder outside a turn.
func (b Backend) OpenAt(p Place) (Folder, error) {
	if b.Checkouts != nil {
		return &shared{checkouts: b.Checkouts, place: p, credentials: b.Credentials, database: database{b.DB, p.Space}, seen: map[string]Digest{}}, nil
	}
	root, err := os.OpenRoot(p.Dir)
	if err != nil {
		return nil, err
	}
	d := &disk{root: root, place: p, credentials: b.Credentials}
	if b.Own != nil {
		return &split{d, b.Own(p.Space)}, nil
	}
	if b.Kind == State || b.Kind == Store {
		return &split{d, database{b.DB, p.Space}}, nil
	}
	return d, nil
}
