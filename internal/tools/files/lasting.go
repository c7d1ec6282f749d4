package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/safety/autorun"
)

// startsUnasked reports whether a file of a folder can hold code that starts outside the sandbox,
// such as a hook of git's or a shell's start-up file.
func startsUnasked(dir, name string) bool {
	target := filepath.Join(dir, name)
	target = filepath.Join(paths.Resolve(filepath.Dir(target)), filepath.Base(target))
	home, _ := os.UserHomeDir() // Without one, there are no start-up files.
	isStartup := slices.ContainsFunc(autorun.StartupFiles(home), func(path string) bool {
		return strings.HasPrefix(strings.ToLower(target+string(filepath.Separator)), strings.ToLower(paths.Resolve(path)+string(filepath.Separator)))
	})
	// A file tool makes the folders above a file too, and either may complete a repository.
	// One patch may make both of its parts.
	founds := strings.EqualFold(filepath.Base(target), "HEAD")
	for above := target; !founds && above != filepath.Dir(above); above = filepath.Dir(above) {
		founds = autorun.Founds(above)
	}
	return isStartup || founds || strings.EqualFold(filepath.Base(target), ".git") || new(autorun.Guard).Covers(target)
}

// lasting says what a file is if changing it lasts as an instruction, and is otherwise "".
func (at place) lasting() string {
	switch {
	case at.kind == own && workspace.Steers(at.Dir, at.Name):
		return "my instructions in " + at.Name
	case startsUnasked(at.Dir, at.Name):
		return at.shown() + " (code there can start by itself, outside the sandbox)"
	}
	return ""
}
