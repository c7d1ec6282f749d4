package shell

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/tool"
)

// addGrants gives a job the folders that questions and its project have opened.
func (s *shell) addGrants(j *job) error {
	all, err := s.Grants.Of(j.turn)
	for _, grant := range all {
		if grant.Write && !slices.Contains(j.Write, grant.Path) {
			j.Write = append(j.Write, grant.Path)
		} else if !grant.Write && !slices.Contains(j.Read, grant.Path) {
			j.Read = append(j.Read, grant.Path)
		}
	}
	return err
}

// folderNeeds asks for the folder that a sandboxed command is to start in.
func (s *shell) folderNeeds(j *job) []tool.Need {
	given := slices.Concat([]string{j.turn.Dir}, j.Read, j.Write)
	if j.outside != "" || slices.ContainsFunc(given, func(dir string) bool { return paths.Within(paths.Resolve(dir), paths.Resolve(j.Workdir)) }) {
		return nil
	}
	if _, err := os.Stat(j.Workdir); err != nil {
		return nil // The run says that it is no folder.
	}
	_, err := s.Grants.Locate(j.turn, j.Workdir, true)
	if ungranted, ok := errors.AsType[*backend.Ungranted](err); ok {
		return []tool.Need{ungranted.Need}
	}
	// The sandbox shows the system's folders, and refuses any other.
	return nil
}

// linkGranted has a granted folder of the user's home appear at the same place in the sandbox's,
// so that "~" leads to it for every program.
func (s *shell) linkGranted(home string, granted []string) error {
	if s.Grants == nil || s.Grants.UserHome == "" {
		return nil
	}
	var names []string
	for _, path := range granted {
		switch name, err := filepath.Rel(s.Grants.UserHome, path); {
		case err != nil || !filepath.IsLocal(name) || paths.Within(s.ChelaHome, path):
		case name != ".":
			names = append(names, name)
		default:
			entries, _ := os.ReadDir(path) // What cannot be listed cannot be used either.
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
		}
	}
	// The programs in the sandbox keep their own settings and caches.
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") })
	if len(names) == 0 {
		return nil
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if !slices.ContainsFunc(names, func(outer string) bool { return outer != name && paths.Within(outer, name) }) {
			err = errors.Join(err, link(root, name, filepath.Join(s.Grants.UserHome, name)))
		}
	}
	return err
}

// link puts aside what a command has left in the link's way.
func link(root *os.Root, name, target string) error {
	parts := strings.Split(name, string(filepath.Separator))
	for i := range parts {
		at := filepath.Join(parts[:i+1]...)
		// The link of a wider grant leads there too, and another conversation's job may be using it.
		if now, err := root.Readlink(at); err == nil && filepath.Join(now, filepath.Join(parts[i+1:]...)) == target {
			return nil
		}
		switch info, err := root.Lstat(at); {
		case err != nil, info.IsDir() && at != name:
		case info.Mode()&fs.ModeSymlink != 0:
			_ = root.Remove(at) // If it stays, the link cannot be made.
		default:
			_ = root.Rename(at, at+".sandbox-"+rand.Text()[:6])
		}
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Symlink(target, name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // Another command's start was first.
}

// homePath matches a path beneath the home folder as a command writes it.
var homePath = lazy.Regexp(`(?:~|\$HOME|\$\{HOME\}|/(?:home|Users)/[^/\s]+|/root)/[^\s"'.;|&<>()*][^\s"';|&<>()*]*`)

var tmpPath = lazy.Regexp(`(?:^|[\s"'=>])/tmp\b`)

// explainHidden says why a command that has failed could not find a path of the user's.
func (s *shell) explainHidden(j *job) string {
	t, command := j.turn, j.Command
	if j.level != sandbox.Namespaces && tmpPath().MatchString(command) && !strings.HasPrefix(t.Dir, "/tmp/") {
		return "\n[/tmp is closed on this host. Use $TMPDIR, which lasts for one command, or the working folder.]"
	}
	for _, written := range homePath().FindAllString(command, 10) {
		path := s.Grants.Expand(strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(written))
		if !filepath.IsAbs(path) {
			continue
		}
		if _, err := s.Grants.Locate(t, path, false); errors.As(err, new(*backend.Ungranted)) {
			return fmt.Sprintf("\n[The sandbox hides %s. To ask the user for it, give its folder as workdir, or open it with a file tool.]", written)
		}
	}
	return ""
}

var (
	refusedWrite    = lazy.Regexp(`Permission denied|Read-only file system|EACCES|EROFS`)
	refusedLoopback = lazy.Regexp(`(?:Failed to connect to|ECONNREFUSED|connect to host) (?:localhost|127\.0\.0\.1|::1)\b`)
)

// explainRefusal names the rule of the sandbox that may be behind what a failed command has printed.
func explainRefusal(j *job, output string) string {
	if refusedLoopback().MatchString(output) {
		return "\n[In the sandbox, localhost has only the servers that this conversation's commands run. One of the user's own needs elevated.]"
	}
	if !refusedWrite().MatchString(output) {
		return ""
	}
	for _, dir := range j.Read {
		writable := slices.ContainsFunc(j.Write, func(outer string) bool { return paths.Within(outer, dir) })
		if !writable && (paths.Within(dir, j.Workdir) || strings.Contains(j.Command, filepath.Base(dir))) {
			return fmt.Sprintf("\n[%s is open only for reading. Changing a file there with edit or write asks the user to open it for changes.]", dir)
		}
	}
	return ""
}
