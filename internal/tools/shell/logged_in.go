package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/tool"
)

// A loggedInCall is a command that is one plain call of a [Program]. It runs in the sandbox with
// a placeholder for its token, so whatever its arguments make it read, run or print, it has
// neither the token nor more files than any command.
type loggedInCall struct {
	Program
	name string
	args []string
}

// program returns the settings of a program that a job can use with the person's login. One whose
// variable a skill or the call has set keeps using that.
func (s *shell) program(j *job, name string) (Program, bool) {
	p, ok := s.Programs[name]
	p = p.withDefaults(name)
	own := j.execArgs.Env[p.TokenEnv] != "" || j.Extras.Env[p.TokenEnv] != "" || slices.ContainsFunc(j.Keys, func(k proxy.Key) bool { return k.Name == p.TokenEnv })
	return p, (ok || name == github) && !own && j.hasLogins() && j.outside == ""
}

// wantsLogin reports false for a call that asks only for help or the version.
func wantsLogin(call []word) bool {
	return len(call) > 1 && !slices.Contains([]string{"help", "version", "--version"}, call[1].text) && call[len(call)-1].text != "--help"
}

var subcommand = lazy.Regexp(`^[a-z][a-z0-9-]*$`)

func (s *shell) loggedInCall(j *job) *loggedInCall {
	if !j.script.static || len(j.script.calls) != 1 || len(j.execArgs.Env) > 0 || j.PTY {
		return nil
	}
	words := j.script.calls[0]
	program, ok := s.program(j, words[0].text)
	if !ok || !wantsLogin(words) {
		return nil
	}
	call := &loggedInCall{Program: program, name: words[0].text}
	for _, w := range words[1:] {
		if w.tilde { // No shell is there to do it.
			w.text = s.Grants.Expand(w.text)
		}
		call.args = append(call.args, w.text)
	}
	return call
}

// needs returns nothing for a call that the config allows.
func (c *loggedInCall) needs(j *job) []tool.Need {
	need := tool.Need{Action: j.describe("in the sandbox with your " + c.name + " login")}
	switch {
	case slices.Contains(c.args, "--"):
		// What follows goes to another program, whose options may name a command.
	case slices.ContainsFunc(c.Allow, func(f Family) bool { return f.covers(c.args) }):
		return nil
	case subcommand().MatchString(c.args[0]):
		family := c.name + " " + c.args[0] + " *"
		need.Grant, need.Action = "program:"+family, j.describe(fmt.Sprintf("in the sandbox with your %s login (always: every `%s`)", c.name, family))
	}
	return []tool.Need{need}
}

// inertGit keeps the git that a logged-in program starts from running a project's code.
var inertGit = []string{"core.hooksPath", "/dev/null", "core.fsmonitor", "false", "safe.bareRepository", "explicit", "protocol.file.allow", "never", "protocol.ext.allow", "never"}

// addToken has a job's proxy add the person's token, and no other key.
func (s *shell) addToken(ctx context.Context, j *job) error {
	call := j.login
	token := string(call.Token)
	if token == "" {
		var err error
		token, err = s.askHost(ctx, j, "", github, "auth", "token", "--hostname", "github.com")
		if err != nil || token == "" {
			return errors.Join(errors.New("gh has no login; the owner can run `gh auth login` in their own terminal, or set tools.exec.programs.gh.token"), err)
		}
	}
	key := proxy.Key{Name: call.TokenEnv, Value: token}
	for _, host := range call.Hosts {
		key.Hosts = append(key.Hosts, string(host))
	}
	j.Keys, j.Extras.Env = []proxy.Key{key}, nil
	return nil
}

// isolate leaves other commands no hold on a logged-in call. It gets no shell, an empty home with
// no aliases or extensions, a PATH that they cannot write, and a loopback of its own.
func (s *shell) isolate(l *launch) error {
	program, err := s.findTrusted(l.job, l.login.name)
	c := &l.command
	c.Args, c.Home, c.Session = append([]string{program}, l.login.args...), "", ""
	maps.Copy(c.Env, map[string]string{
		"PATH":   strings.Join(s.trustedPath(l.job), string(filepath.ListSeparator)),
		"EDITOR": "false", "VISUAL": "false", "BROWSER": "false", "PAGER": "cat",
		"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false",
	})
	return err
}

// loginAdvice tells the model why a program in its command had no login.
func (s *shell) loginAdvice(j *job) string {
	for _, call := range j.script.calls {
		name := path.Base(call[0].text)
		if _, ok := s.program(j, name); ok && j.login == nil && wantsLogin(call) {
			return fmt.Sprintf("\n[%[1]s had no login here. It gets the owner's when the whole command is one plain call that starts with %[1]q: "+
				"no cd (use workdir), pipe, &&, redirection, variable, $(…), backslash, env or pty. Put text in single quotes or in a file. It needs no elevated.]", name)
		}
	}
	return ""
}
