package files

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	guideName     = "AGENTS.md"
	maxGuideBytes = 32 << 10
	// maxNamed is how many granted folders the prompt names.
	maxNamed = 40
)

// describeFolders returns the prompt's part on granted folders. It leaves out those of one
// conversation, which the model has asked for there, so that the prompt stays as it was.
func describeFolders(env *feature.Env, grants *backend.Grants, origins *origin.Keeper) func(*turn.Turn) string {
	return func(t *turn.Turn) string {
		all, err := grants.Of(t)
		if err != nil {
			env.Log.Error("cannot read which folders are granted", "error", err)
		}
		var named []string
		var project string
		for _, grant := range all {
			name := fmt.Sprintf("%q", grants.Shorten(grant.Path))
			switch {
			case grant.Path == t.Project:
				project = fmt.Sprintf("You work on the project in %s. Relative paths and commands start there.\n", name) + projectGuide(t.Project, origins)
			case grant.Passing:
			case grant.Write:
				named = append(named, name)
			default:
				named = append(named, name+" (read-only)")
			}
		}
		if named = slices.Compact(named); len(named) == 0 || !t.MayUse("read") && !t.MayUse("exec") {
			return project
		}
		return "File tools and commands also reach: " + strings.Join(named[:min(len(named), maxNamed)], ", ") + ". Another path asks the user.\n" + project
	}
}

// projectGuide returns a project's instructions for agents, unless outside text may have written them.
func projectGuide(dir string, origins *origin.Keeper) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	info, err := root.Stat(guideName)
	if err != nil {
		return ""
	}
	var data []byte
	source, err := origins.Of(dir, guideName)
	if source == "" && err == nil && info.Size() <= maxGuideBytes {
		var file *os.File
		if file, err = workspace.OpenFile(root, guideName); err == nil {
			data, err = workspace.ReadAndClose(file, guideName)
		}
	}
	if data == nil || err != nil {
		return "Read its " + guideName + " before you change anything."
	}
	return fmt.Sprintf("<file name=\"the project's %s\">\n%s\n</file>", guideName, strings.TrimSpace(textfile.Decode(data)))
}
