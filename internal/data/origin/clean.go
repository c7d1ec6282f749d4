package origin

import (
	"path"

	"github.com/chela-agent/chela/internal/store"
)

// cleanFolders remembers, by their keys, the folders in which no file has an origin. It spares
// each of the many files that a command unpacks or removes a look of its own.
type cleanFolders map[string]bool

// has reports whether a file is known to have no origin, nor anything beneath it.
func (known cleanFolders) has(db store.Reader, f file) (clean bool, err error) {
	if path.Dir(f.name) == "." || path.Dir(f.name) == "media" {
		return false, nil // One of the arrivals may be there.
	}
	f.name, f.shown = path.Dir(f.name), path.Dir(f.shown)
	if clean, asked := known[f.key()]; asked {
		return clean, nil
	}
	source, err := sourceOf(db, f)
	if source == "" && err == nil {
		var inside []store.Origin
		inside, err = db.OriginsIn(f.key(), 1)
		clean = len(inside) == 0 && err == nil
	}
	known[f.key()] = clean
	return clean, err
}
