package undo

import (
	"path/filepath"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Op is what happened to a file.
type Op string

// The operations. Only Written comes ahead of its change, and so may tell of one that failed.
const (
	// Read files were opened for reading, or executed.
	Read Op = "read"
	// Written files may still have some of their earlier content.
	Written Op = "written"
	// Replaced files are new, or have none of their earlier content.
	Replaced Op = "replaced"
	// Removed files or folders are gone, with all that was beneath them.
	Removed Op = "removed"
	// Moved files or folders were at From, and have replaced what was at Path.
	Moved Op = "moved"
	// Linked files are second names of From.
	Linked Op = "linked"
	// Copied files have the content of From and nothing else. That is how undo keeps a file
	// under a path of its own, and how it restores one.
	Copied Op = "copied"
)

// An Event is something that happened to a file. Its paths are absolute and lead through no
// link. A file in the database has the path that it would have in its turn's folder.
type Event struct {
	Op         Op
	Path, From string
}

// An Observer gets events in their order, each once. Its error undoes the transaction, and
// keeps a tool from writing. The turn is nil for what undo does itself, and for a journal that was
// recovered after a kill.
//
// A command's events come a few times a second while it changes files, and at its end. What it
// read may have gone into any file that it wrote in the same call, also ahead of the read.
type Observer func(tx *store.Tx, by *turn.Turn, events []Event) error

// tell is the one place where events leave this package.
func (k *Keeper) tell(tx *store.Tx, by *turn.Turn, events []Event) error {
	if k.Observer == nil || len(events) == 0 {
		return nil
	}
	return k.Observer(tx, by, events)
}

func (k *Keeper) actorOf(t *turn.Turn) (actor, error) {
	record, err := turnOf(k.env.DB.Reader, &t.Request, t.Claim.Conversation)
	return actor{Turn: record, Dir: rawText(paths.Resolve(t.Dir)), running: t}, err
}

// nameIn returns a path from a folder, with slashes, and whether it lies there.
func nameIn(dir, path string) (string, bool) {
	name, err := filepath.Rel(dir, path)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// copyOf names the earlier content of a file, wherever that is kept.
func (k *Keeper) copyOf(batch, image string) string {
	return filepath.Join(k.dir(batch), image)
}
