package files

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// places finds the folder that holds a path: the turn's own, a skill's or a granted one.
type places struct {
	backend.Backend
	// skills is nil for the tools that change files, which write says.
	skills Skills
	write  bool
}

// A place is a name in one of those.
type place struct {
	backend.Location
	kind placeKind
}

type placeKind int

const (
	own placeKind = iota
	ofSkill
	granted
)

// find's error is a [*backend.Ungranted] for a path that the turn can ask for.
func (ps places) find(t *turn.Turn, path string) (place, error) {
	whole := ps.Grants.Whole(t, path)
	name, inside := localName(t.Dir, whole)
	// For anyone who is granted nothing, "~" is no name of their own either.
	if top, _, _ := strings.Cut(path, "/"); top == "~" && ps.Grants.Expand(path) != whole {
		inside = false
	}
	if at, found := ps.inSkill(t, whole, name, inside); found {
		return at, nil
	} else if inside {
		return place{Location: backend.Location{Dir: t.Dir, Name: name}}, nil
	}
	at, err := ps.Grants.Locate(t, whole, ps.write)
	if errors.Is(err, backend.ErrNotGrantable) {
		err = fmt.Errorf("%s is outside the working folder %s; use a path inside it", path, t.Dir)
	}
	at.Name = workspace.Unescape(at.Dir, at.Name)
	return place{at, granted}, err
}

// localName returns the name of an absolute path in a folder, if it lies there. That is only to
// choose the folder: the backend enforces the limit.
func localName(dir, path string) (name string, inside bool) {
	// Commands know the folder by its real path.
	if !sandbox.Within(path, dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
	}
	name, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(name) {
		return "", false
	}
	return workspace.Unescape(dir, filepath.ToSlash(name)), true
}

func (ps places) open(t *turn.Turn, at place) (root folder, err error) {
	root.place = at
	switch at.kind {
	case own:
		root.Folder, err = ps.Open(t)
	case ofSkill:
		root.Folder, err = backend.Backend{}.OpenAt(backend.Place{Dir: at.Dir})
	case granted:
		root.Folder, err = ps.OpenGranted(t, at.Location)
	}
	if start := ps.Grants.Whole(t, "."); at.Dir != start {
		root.prefix = strings.TrimSuffix(filepath.ToSlash(at.Dir), "/") + "/"
		if name, inside := localName(start, at.Dir); inside && at.kind == granted {
			root.prefix = name + "/"
		}
	}
	return root, err
}

// asking turns the error of [places.find] into what a call needs.
func asking(err error) ([]tool.Need, error) {
	if ungranted, ok := errors.AsType[*backend.Ungranted](err); ok {
		return []tool.Need{ungranted.Need}, nil
	}
	return nil, err
}

// shown returns a place as a question names it.
func (at place) shown() string {
	if at.kind == own {
		return cmp.Or(at.Name, ".")
	}
	return filepath.Join(at.Dir, at.Name)
}
