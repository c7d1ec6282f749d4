package shell

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// runners matches programs whose job is to run other code, and builtins that change
// what a later word means. Their arguments do not say what will happen.
var runners = lazy.Regexp(`^(` + strings.Join(strings.Fields(`
	(ba|da|z|k|c|tc|fi|a)?sh busybox pwsh powershell cmd
	eval exec source command builtin cd alias hash trap read printf test \[
	env sudo doas su xargs find nohup nice ionice time timeout watch setsid stdbuf flock chroot nsenter unshare strace script parallel
	python.* pypy.* node.* deno bun perl.* ruby.* php.* lua.* java Rscript osascript [gmn]?awk
	g?make cmake just npm npx pnpm yarn pip.* uvx? go cargo gradle mvn`), "|") + `)$`)

// loaders matches variables through which a program picks up other code.
var loaders = lazy.Regexp(`^(LD_|DYLD_|BASH|GIT_|XDG_)|(PATH|ENV|HOME|OPTS|OPTIONS|PAGER|EDITOR|SHELL)$`)

// grant returns the key under which the owner can allow a command for good. It binds
// the text, the file that each program resolves to, the folder and the environment.
// A command that could do something else under the same key has none.
func (s *shell) grant(j *job) string {
	dir, err := filepath.EvalSymlinks(j.Workdir)
	if err != nil || !j.script.static || len(j.script.calls) == 0 {
		return ""
	}
	for name := range j.execArgs.Env {
		if loaders().MatchString(name) {
			return ""
		}
	}
	var programs []string
	for _, call := range j.script.calls {
		program := s.resolve(j, call[0].text)
		if program == "" || runners().MatchString(filepath.Base(call[0].text)) || runners().MatchString(filepath.Base(program)) {
			return ""
		}
		// Git runs the hooks and helpers that a repository names.
		if filepath.Base(program) == "git" && s.changeable(j, dir) {
			return ""
		}
		programs = append(programs, program)
	}
	return fmt.Sprintf("exec:%s:%x", filepath.Base(programs[0]), sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", j.Command, programs, dir, j.execArgs.Env)))
}

// resolve returns the file that the shell would run, or "" if there is none or if a
// sandboxed command could put another in its place.
func (s *shell) resolve(j *job, name string) string {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, dir := range filepath.SplitList(s.Sandbox.Path) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	for _, candidate := range candidates {
		if !filepath.IsAbs(candidate) || candidate != filepath.Clean(candidate) || s.changeable(j, candidate) {
			return ""
		}
		if _, err := exec.LookPath(candidate); err == nil {
			resolved, err := filepath.EvalSymlinks(candidate)
			if err != nil || s.changeable(j, resolved) {
				return ""
			}
			return resolved
		}
	}
	return ""
}

// changeable reports whether sandboxed commands can write at a path.
func (s *shell) changeable(j *job, path string) bool {
	return slices.ContainsFunc(slices.Concat(j.Write, s.Sandbox.Hidden, []string{j.turn.Dir}), func(dir string) bool {
		resolved, _ := filepath.EvalSymlinks(dir)
		return sandbox.Within(path, dir) || sandbox.Within(path, resolved)
	})
}
