// Package autorun knows the files whose code starts unasked outside the sandbox: git's hooks and
// config, and the start-up files in a user's home.
package autorun

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/paths"
)

// startupFiles are what shells, git, ssh and the desktop run from a user's home.
var startupFiles = strings.Fields(`.profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases
	.zshenv .zprofile .zshrc .zlogin .zlogout .cshrc .tcshrc .kshrc .xprofile .xsession .xinitrc .vimrc .gitconfig .ssh
	.config/fish .config/git .config/nvim .config/autostart .config/systemd .config/environment.d Library/LaunchAgents`)

// StartupFiles returns the files and folders in a user's home that hold such code.
func StartupFiles(home string) (found []string) {
	for _, name := range startupFiles {
		found = append(found, filepath.Join(home, name))
	}
	return found
}

// A Guard tells the paths from which git runs code. Its zero value is ready, and it is not safe
// for concurrent use. The folders in the paths that it is given must have no links in them.
type Guard struct {
	// named has, for a folder, what the repositories around it name as hooks or config.
	named map[string][]string
}

// Covers reports whether what is put at a path can make git run code. Making a folder there cannot.
func (g *Guard) Covers(path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if IsConfig(path) || is(name, "hooks") && isRepository(dir) || is(name, "commondir") && (has(dir, "HEAD") || isRepository(dir)) {
		return true
	}
	for above, last := filepath.Split(dir); last != ""; above, last = filepath.Split(strings.TrimSuffix(above, string(filepath.Separator))) {
		if is(last, "hooks") && isRepository(filepath.Clean(above)) {
			return above+last != dir || !isSample(name)
		}
	}
	return slices.ContainsFunc(g.namedAround(dir), func(named string) bool { return within(path, named) || within(named, path) })
}

// Reset drops what the guard has learned. It is for after a folder has been moved.
func (g *Guard) Reset() { g.named = nil }

// maxRemembered bounds the folders that a guard remembers.
const maxRemembered = 10_000

func (g *Guard) namedAround(dir string) []string {
	named, known := g.named[dir]
	if known {
		return named
	}
	if parent := filepath.Dir(dir); parent != dir {
		named = g.namedAround(parent)
	}
	named = slices.Concat(named, namedBy(dir))
	if g.named == nil || len(g.named) >= maxRemembered {
		g.named = map[string][]string{}
	}
	g.named[dir] = named
	return named
}

// hookManagers are the files in which tools that install a hook look up what it is to run.
var hookManagers = []string{".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml"}

// namedBy returns what the repository at the top of a project runs from outside its own folder.
func namedBy(project string) (named []string) {
	repository := repositoryOf(project)
	if !has(repository, ".") {
		return nil
	}
	config, _ := ReadConfig(filepath.Join(repository, "config")) // Git runs hooks without one too.
	add := func(from, path string) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(from, path)
		}
		named = append(named, path, paths.Resolve(path))
		if target, err := os.Readlink(path); err == nil && !filepath.IsAbs(target) {
			// The link may lead nowhere for now.
			named = append(named, paths.Resolve(filepath.Join(filepath.Dir(path), target)))
		} else if err == nil {
			named = append(named, paths.Resolve(target))
		}
	}
	hooks := liveHooks(repository)
	for _, hook := range hooks {
		add(project, hook) // It may be a link into the project.
	}
	hooked := len(hooks) > 0
	for e := range entries(config) {
		switch value := e.path(); {
		case value == "":
		case e.section == "core" && e.key == "hookspath":
			hooked = true
			if dir := filepath.Join(project, value); dir != project {
				add(project, value)
			}
		case e.key == "path" && (e.section == "include" || e.section == "includeif"):
			add(repository, value)
		}
	}
	if hooked {
		for _, name := range hookManagers {
			add(project, name)
		}
	}
	return named
}

func is(name, want string) bool { return strings.EqualFold(name, want) }

func has(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

func within(path, dir string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(strings.ToLower(path+separator), strings.ToLower(dir+separator))
}
