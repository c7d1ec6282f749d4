package files

import (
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

// inSkill finds a path in a skill's folder, out of which no link leads either. name is that of
// the path in the turn's own folder, if it is inside.
func (ps places) inSkill(t *turn.Turn, whole, name string, inside bool) (place, bool) {
	// Most calls end here, and so need not list the skills.
	if top, _, _ := strings.Cut(name, "/"); ps.skills == nil || inside && !slices.Contains(workspace.InstructionDirs, top) {
		return place{}, false
	}
	for _, dir := range ps.skills.Dirs(t) {
		if name, inside := localName(dir, whole); inside {
			return place{backend.Location{Dir: dir, Name: name}, ofSkill}, true
		}
	}
	return place{}, false
}
