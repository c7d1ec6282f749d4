package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/turn"
)

// Skills are what a turn may read besides its folder.
type Skills interface {
	// Load returns the text that a path such as "skill:notes" stands for, and reports
	// whether it is such a path.
	Load(t *turn.Turn, path string) (text string, ok bool, err error)
	// Dirs returns the folders of the turn's skills.
	Dirs(t *turn.Turn) []string
}

// An opener finds the folder that holds a path, and the name within it.
type opener func(t *turn.Turn, path string) (root folder, name string, err error)

func ownFolder(b backend.Backend) opener {
	return func(t *turn.Turn, path string) (folder, string, error) {
		name, err := localName(t.Dir, path)
		if err != nil {
			return folder{}, "", err
		}
		files, err := b.Open(t)
		return folder{Folder: files, path: t.Dir}, name, err
	}
}

// orSkills opens a skill's folder for a path in it. No link leads out of that either.
func (own opener) orSkills(skills Skills) opener {
	if skills == nil {
		return own
	}
	return func(t *turn.Turn, path string) (folder, string, error) {
		name, err := localName(t.Dir, path)
		if top, _, _ := strings.Cut(name, "/"); err == nil && !slices.Contains(workspace.InstructionDirs, top) {
			// Most calls end here, and so need not list the skills.
			return own(t, path)
		}
		whole := path
		if !filepath.IsAbs(whole) {
			whole = filepath.Join(t.Dir, path)
		}
		for _, dir := range skills.Dirs(t) {
			if name, err := localName(dir, whole); err == nil {
				files, err := backend.Backend{}.OpenAt(backend.Place{Dir: dir})
				return folder{Folder: files, path: dir, prefix: filepath.ToSlash(dir) + "/"}, name, err
			}
		}
		return own(t, path)
	}
}
