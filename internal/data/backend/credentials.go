package backend

import (
	"os"
	"path/filepath"

	"github.com/chela-agent/chela/internal/base/paths"
)

// beneath reports whether a name, after its links, lies in a folder.
func (d *disk) beneath(name string, folder os.FileInfo) bool {
	for path := paths.Resolve(filepath.Join(d.place.Dir, name)); path != filepath.Dir(path); {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return true
		}
	}
	return false
}
