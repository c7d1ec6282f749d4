package shell

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
)

// loginVars are what the person's programs need to find their config, keyring and agent.
var loginVars = strings.Fields(`USER LOGNAME LANG XDG_CONFIG_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK
	GNUPGHOME PASSWORD_STORE_DIR GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM GH_CONFIG_DIR`)

// LoginFiles returns the paths that stay hidden beneath a granted folder.
func LoginFiles(host setting.Host) (files []string) {
	if host.Vars.Get("HOME") != "" {
		files = host.Paths([]string{"~/.ssh", "~/.git-credentials", "~/.config/git/credentials", "~/.config/gh"})
	}
	for _, moved := range [][2]string{{"XDG_CONFIG_HOME", "git/credentials"}, {"XDG_CONFIG_HOME", "gh"}, {"GH_CONFIG_DIR", "."}} {
		if dir := host.Vars.Get(moved[0]); filepath.IsAbs(dir) {
			files = append(files, filepath.Join(dir, moved[1]))
		}
	}
	return files
}

// neverPrompt keeps git and its helpers from asking at a terminal or in a window.
var neverPrompt = []string{"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never"}

// loginTimeout bounds a program that looks a login up.
const loginTimeout = 20 * time.Second

// trustedPath returns the folders of the PATH that no sandboxed command can change.
func (s *shell) trustedPath(j *job) []string {
	return slices.DeleteFunc(filepath.SplitList(s.Sandbox.Path), func(dir string) bool { return !s.trusted(j, dir) })
}

func (s *shell) trusted(j *job, path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && filepath.IsAbs(path) && !s.changeable(j, filepath.Clean(path)) && !s.changeable(j, resolved)
}

// findTrusted returns the program of a name that no sandboxed command can have put there.
func (s *shell) findTrusted(j *job, name string) (string, error) {
	for _, dir := range s.trustedPath(j) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && s.trusted(j, path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("the gateway's PATH has no %s outside the folders that commands can change; the owner must install it", name)
}

// onHost returns a command that runs outside the sandbox, as the person. It starts in no
// repository, so it reads no config that a sandboxed command can write.
func (s *shell) onHost(ctx context.Context, j *job, name string, args ...string) (*exec.Cmd, error) {
	path, err := s.findTrusted(j, name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = append([]string{"HOME=" + s.Sandbox.UserHome, "PATH=" + strings.Join(s.trustedPath(j), string(filepath.ListSeparator))}, neverPrompt...)
	for _, name := range loginVars {
		if value := s.Vars.Get(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd, nil
}

// askHost returns what a program on the host prints. Its complaints may hold a secret, and are not passed on.
func (s *shell) askHost(ctx context.Context, j *job, input, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	cmd, err := s.onHost(ctx, j, name, args...)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", fmt.Errorf("%s did not answer within %s, as when a keyring is locked", name, loginTimeout)
	}
	return string(bytes.TrimSpace(out)), err
}

// gitLogin asks the person's credential helpers.
func (s *shell) gitLogin(ctx context.Context, j *job, r proxy.Repository, user string) (*url.Userinfo, error) {
	address := url.URL{Scheme: r.Scheme, Host: r.Authority(), Path: r.Path}
	if user != "" {
		address.User = url.User(user)
	}
	out, err := s.askHost(ctx, j, "url="+address.String()+"\n\n", "git", "-c", "credential.interactive=false", "credential", "fill")
	if err != nil {
		return nil, fmt.Errorf("the owner's git has no stored login for %s (%w); they can set a credential helper, as `gh auth setup-git` does, "+
			"and log in once with `git ls-remote %s` in their own terminal", r.Host, err, r)
	}
	fields := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		name, value, _ := strings.Cut(line, "=")
		fields[name] = value
	}
	return url.UserPassword(fields["username"], fields["password"]), nil
}
