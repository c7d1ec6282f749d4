package origin

import (
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/data/workspace"
)

// A file is a name in one of Chela's folders, or an absolute path. It is the same whoever
// reaches it, on every node, and after the home folder has moved.
type file struct {
	// folder is like "agent/main" or "home", and name is "." for the folder itself.
	folder, name string
	// shown is name as a person knows it.
	shown string
	// working says that folder is one in which turns work.
	working bool
}

func (f file) key() string { return path.Join(f.folder, f.name) }

func (f file) child(name string) file {
	f.name, f.shown = path.Join(f.name, fold(name)), path.Join(f.shown, name)
	return f
}

// upward yields the file's key, and then those of the folders above it.
func (f file) upward(yield func(string) bool) {
	for key := f.key(); yield(key) && key != f.folder; {
		key = path.Dir(key)
	}
}

// instructs reports whether the file is an instruction. After outside text, nothing enters
// one unless a person stands behind it.
func (f file) instructs() bool {
	top, _, _ := strings.Cut(f.name, "/")
	return f.working && (slices.Contains(workspace.InstructionDirs, top) ||
		slices.ContainsFunc(workspace.Instructions, func(i workspace.Instruction) bool { return fold(i.Name) == f.name }))
}

// fold gives all spellings of a name one form, on the systems that take them for one file.
func fold(name string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(name)
	}
	return name
}

// A folder is one of Chela's, at a path without links.
type folder struct{ path, key string }

const homeKey = "home"

// folders are the deepest first.
type folders []folder

func (k *Keeper) folders() folders {
	all := folders{{paths.Resolve(k.env.Home), homeKey}}
	for _, agent := range k.env.Agents {
		all = append(all, folder{paths.Resolve(agent.Workspace), "agent/" + agent.ID})
	}
	slices.SortStableFunc(all, func(a, b folder) int { return len(b.path) - len(a.path) })
	return all
}

// in returns the file that a name in a folder leads to.
func (all folders) in(dir, name string) file {
	return all.at(paths.Resolve(filepath.Join(dir, filepath.FromSlash(name))))
}

// at returns the file at an absolute path without links.
func (all folders) at(target string) file {
	f := file{folder: "disk", shown: strings.TrimPrefix(filepath.ToSlash(target), "/")}
	for _, candidate := range all {
		if name, err := filepath.Rel(candidate.path, target); err == nil && filepath.IsLocal(name) {
			f = file{folder: candidate.key, shown: filepath.ToSlash(name), working: candidate.key != homeKey}
			break
		}
	}
	// A person's own folder is people/AGENT/PERSON.
	if parts := strings.Split(f.shown, "/"); f.folder == homeKey && len(parts) >= 3 && parts[0] == "people" {
		f = file{folder: path.Join(homeKey, path.Join(parts[:3]...)), shown: path.Join(parts[3:]...), working: true}
	}
	f.shown = path.Clean(workspace.Escape(f.shown))
	f.name = fold(f.shown)
	return f
}
