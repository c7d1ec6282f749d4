// Package sandbox runs shell commands under the kernel's confinement.
//
// The confinement is set up by a helper, which is this same program started again.
// A program that uses the package must therefore call [Init] first.
package sandbox

import (
	"io"
	"maps"
	"slices"
)

// A Sandbox runs commands. Its fields must not change once it is in use.
type Sandbox struct {
	// Path is where commands look for programs.
	Path string
}

// A Command is a script and what it may touch.
type Command struct {
	Script string
	// Workspace is the one folder that the command can change.
	Workspace string
	Dir       string
	// Env adds to a minimal environment. Nothing is inherited.
	Env map[string]string
	// Output receives both standard output and standard error.
	Output io.Writer
}

func (s *Sandbox) environ(c Command) (environ []string) {
	env := map[string]string{"PATH": s.Path, "HOME": "/tmp", "LANG": "C.UTF-8", "TERM": "dumb"}
	maps.Copy(env, c.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		environ = append(environ, name+"="+env[name])
	}
	return environ
}
