package setting

import (
	"cmp"
	"path/filepath"
	"strings"
)

// A Host is where Chela runs: its home folder and its environment.
type Host struct {
	Home string
	// Vars is the process's environment over .env over the config's own.
	Vars Vars
}

// Path resolves a path from the config: "~" is the user's home folder, and a
// relative path starts at Chela's.
func (h Host) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/') {
		return filepath.Join(h.Vars.Get("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(h.Home, path)
}

// Paths resolves each of several paths.
func (h Host) Paths(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, h.Path(path))
	}
	return resolved
}

// Program resolves the path of a program, and leaves a bare name to be looked up.
func (h Host) Program(name string) string {
	if !strings.Contains(name, "/") {
		return name
	}
	return h.Path(name)
}

// CommandPath returns where child processes look for programs.
func (h Host) CommandPath() string { return cmp.Or(h.Vars.Get("PATH"), "/usr/local/bin:/usr/bin:/bin") }

// Vars are environment variables. Chela never adds to its process's own, so that
// no child can inherit what .env holds.
type Vars map[string]string

// Get returns a variable's value, or "".
func (v Vars) Get(name string) string { return v[name] }

// SetDefault sets a variable that is missing or empty.
func (v Vars) SetDefault(name, value string) {
	if v[name] == "" {
		v[name] = value
	}
}

// Environ returns variables in the form of the process's.
func (v Vars) Environ() (environ []string) {
	for name, value := range v {
		environ = append(environ, name+"="+value)
	}
	return environ
}
