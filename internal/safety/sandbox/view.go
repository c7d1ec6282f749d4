package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/safety/autorun"
)

type access int

const (
	hidden access = iota
	readable
	writable
)

// A view is the file system as one command may use it. Its paths have no links in them.
type view struct {
	// Rules give the access at and beneath a path. The deepest one decides.
	Rules  map[string]access
	Frozen []string
	// Aliases are the other names under which paths were given.
	Aliases map[string]string

	// lower has Frozen and then the paths of Rules, in lower case, from the first question on.
	lower []string
}

// view takes what the system shows to every command, and adds what c is given.
func (s *Sandbox) view(c Command, system []string) (view, error) {
	v := view{Rules: map[string]access{}, Aliases: map[string]string{}}
	if home := resolve(s.UserHome); filepath.Dir(home) != home {
		v.add(hidden, home)
	}
	v.add(hidden, "/usr/local/etc")
	for _, pattern := range system {
		if !strings.Contains(pattern, "*") {
			v.add(readable, pattern)
			continue
		}
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		v.add(readable, matches...)
	}
	given := slices.Concat(c.Write, []string{c.Workspace, c.Home})
	for _, path := range s.toolchains().paths {
		if !slices.ContainsFunc(given, func(dir string) bool { return dir != "" && Within(resolve(path), resolve(dir)) }) {
			v.add(readable, path)
		}
	}
	v.add(readable, c.Read...)
	v.add(writable, c.Write...)
	v.add(hidden, s.Hidden...)
	v.add(writable, c.Workspace, c.Home)
	if !exists(c.Workspace) {
		return v, fmt.Errorf("the working folder %s does not exist; create it", c.Workspace)
	}
	for path, a := range v.Rules {
		if a != hidden && (path == "/" || Within(path, "/proc")) {
			return v, fmt.Errorf("%s would show commands the gateway's memory; give them only the folders that they need", path)
		}
	}
	for _, path := range c.Frozen {
		v.freeze(path)
	}
	if s.UserHome != "" {
		for _, path := range autorun.StartupFiles(s.UserHome) {
			if v.access(resolve(path)) == writable || v.access(resolve(filepath.Dir(path))) == writable {
				v.freeze(path)
			}
		}
	}
	return v, nil
}

func (v *view) add(a access, paths ...string) {
	for _, path := range paths {
		if resolved := resolve(path); filepath.IsAbs(path) && (a == hidden || exists(resolved)) {
			v.Rules[resolved] = a
			if resolved != filepath.Clean(path) && a != hidden {
				v.Aliases[filepath.Clean(path)] = resolved
			}
		}
	}
}

// freeze also takes in each link on the way to path or beneath it, with its target.
func (v *view) freeze(path string) {
	resolved := follow(path, func(link string) { v.Frozen = append(v.Frozen, link) })
	if slices.Contains(v.Frozen, resolved) {
		return
	}
	v.Frozen = append(v.Frozen, resolved)
	if v.access(resolved) == hidden {
		return
	}
	_ = filepath.WalkDir(resolved, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 {
			v.freeze(path)
		}
		return nil
	})
}

func (v *view) access(path string) access {
	for {
		if a, ok := v.Rules[path]; ok {
			return a
		}
		above := parent(path)
		if above == path {
			return hidden
		}
		path = above
	}
}

// parent is [filepath.Dir] for a clean path, at a fraction of its cost.
func parent(path string) string {
	if cut := strings.LastIndexByte(path, '/'); cut > 0 {
		return path[:cut]
	}
	return filepath.Dir(path)
}

// mayWrite reports whether the content or mode of path may change. It ignores letter
// case where that refuses more, since some file systems do.
func (v *view) mayWrite(path string) bool { return v.mayWriteAs(path, strings.ToLower(path)) }

func (v *view) mayWriteAs(path, lower string) bool {
	return v.access(path) == writable && !slices.ContainsFunc(v.inLowerCase()[:len(v.Frozen)], func(frozen string) bool { return Within(lower, frozen) })
}

// mayReplace reports whether path may be removed, moved or made a link, which must
// not carry off or redirect anything that has a rule of its own.
func (v *view) mayReplace(path string) bool {
	lower := strings.ToLower(path)
	return v.mayWriteAs(path, lower) && !slices.ContainsFunc(v.inLowerCase(), func(other string) bool { return Within(other, lower) })
}

func (v *view) inLowerCase() []string {
	if v.lower == nil {
		for _, path := range slices.Concat(v.Frozen, v.paths()) {
			v.lower = append(v.lower, strings.ToLower(path))
		}
	}
	return v.lower
}

// hidesBeneath reports whether something beneath dir is hidden.
func (v *view) hidesBeneath(dir string) bool {
	for path, a := range v.Rules {
		if a == hidden && Within(path, dir) {
			return true
		}
	}
	return false
}

// paths returns the paths of the rules, each before those beneath it.
func (v *view) paths() []string { return slices.Sorted(maps.Keys(v.Rules)) }

// Within reports whether path is dir or lies beneath it. Both must be clean.
func Within(path, dir string) bool {
	const separator = string(filepath.Separator)
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || strings.HasPrefix(rest, separator) || strings.HasSuffix(dir, separator))
}

func resolve(path string) string { return follow(path, func(string) {}) }

const maxLinks = 40

// follow resolves the links in a path that need not exist, and reports each.
func follow(path string, visit func(link string)) string {
	if !strings.HasPrefix(path, "/") {
		return path
	}
	done, rest := "/", path
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			done = next
			continue
		}
		visit(next)
		links, rest = links+1, target+"/"+rest
		if filepath.IsAbs(target) {
			done = "/"
		}
	}
	return done
}
