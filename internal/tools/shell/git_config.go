package shell

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/turn"
)

// A hostConfig is the part of the person's git config that commands get. It is read again when
// one of its files has changed.
type hostConfig struct {
	mu sync.Mutex
	// files has the config under "config", and beside it the files that it includes.
	files map[string]string
	// stamps has the state of each of the person's files, as it was read.
	stamps map[string]string
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}

var (
	// sharedKey matches the settings that say who the person is, and where their addresses lead.
	sharedKey = lazy.Regexp(`^((user|author|committer)\.(name|email)|init\.defaultbranch|push\.(default|autosetupremote)|url\..+\.(push)?insteadof)$`)
	// loginInAddress matches an address that could hold a token or a password.
	loginInAddress = lazy.Regexp(`(?i)(https?://[^/]*|://[^/]*:[^/]*)@`)
)

// maxIncludeDepth is git's own.
const maxIncludeDepth = 10

// hostGitConfig returns the files of [hostConfig].
func (s *shell) hostGitConfig(j *job) map[string]string {
	h := &s.gitConfig
	h.mu.Lock()
	defer h.mu.Unlock()
	changed := h.files == nil
	for path, was := range h.stamps {
		changed = changed || stamp(path) != was
	}
	if changed {
		h.files, h.stamps = map[string]string{}, map[string]string{}
		home := s.Sandbox.UserHome
		for _, path := range []string{filepath.Join(home, ".gitconfig"), filepath.Join(cmp.Or(s.Vars.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git/config")} {
			h.stamps[path] = stamp(path)
		}
		s.copyGitConfig(j, "config", 0)
	}
	return maps.Clone(h.files)
}

// copyGitConfig keeps the conditions of includeIf, so that git decides them for each repository.
func (s *shell) copyGitConfig(j *job, name string, depth int, source ...string) {
	h := &s.gitConfig
	h.files[name] = ""
	// Without git or a config that it can read, the person has no identity there.
	listed, _ := s.askHost(context.Background(), j, "", "git", slices.Concat([]string{"config"}, source, []string{"--includes", "--show-origin", "--list", "-z"})...)
	for entries := strings.Split(listed, "\x00"); len(entries) > 1; entries = entries[2:] {
		origin := strings.TrimPrefix(entries[0], "file:")
		h.stamps[origin] = stamp(origin)
		key, value, hasValue := strings.Cut(entries[1], "\n")
		if !hasValue {
			value = "true" // That is what a name alone means to git.
		}
		if rest, ok := strings.CutPrefix(key, "includeif."); ok && strings.HasSuffix(rest, ".path") && depth < maxIncludeDepth {
			path, included := s.gitPath(value, origin), fmt.Sprint("included-", len(h.files))
			if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(origin), path)
			}
			h.stamps[path] = stamp(path)
			s.copyGitConfig(j, included, depth+1, "--file", path)
			kind, pattern, _ := strings.Cut(rest, ":")
			key, value = "includeif."+kind+":"+s.gitPath(pattern, origin), included
		} else if !sharedKey().MatchString(key) {
			continue
		}
		if !loginInAddress().MatchString(key + " " + value) {
			h.files[name] += configLine(key, value)
		}
	}
}

// gitPath writes out the two starts of a path that would mean another place in the sandbox.
func (s *shell) gitPath(path, origin string) string {
	for start, dir := range map[string]string{"~/": s.Sandbox.UserHome, "./": filepath.Dir(origin)} {
		if rest, ok := strings.CutPrefix(path, start); ok {
			resolved, _ := filepath.EvalSymlinks(dir) // Git does the same.
			return cmp.Or(resolved, dir) + "/" + rest
		}
	}
	return path
}

func configLine(key, value string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	section, name, _ := strings.Cut(key, ".")
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		section, name = section+` "`+quote(name[:dot])+`"`, name[dot+1:]
	}
	return "[" + section + "]\n\t" + name + ` = "` + quote(value) + "\"\n"
}

// giveGitConfig gives a command the person's identity as its system config, over which a
// repository's own wins. It returns the folder of that file, in which more are put.
func (s *shell) giveGitConfig(c *sandbox.Command, j *job, more map[string]string) (dir string, err error) {
	files := map[string]string{}
	if j.turn.Role == turn.Owner {
		files = s.hostGitConfig(j)
	}
	files["config"] = configLine("user.name", s.NameOf(j.turn)) + configLine("user.email", "chela@localhost") + files["config"]
	maps.Copy(files, more)
	if dir, err = keepFiles(filepath.Join(s.Homes, "git"), files); err != nil {
		return "", fmt.Errorf("cannot set up the command's git config: %w", err)
	}
	c.Read = append(slices.Clip(c.Read), dir)
	c.Env["GIT_CONFIG_NOSYSTEM"], c.Env["GIT_CONFIG_SYSTEM"] = "0", filepath.Join(dir, "config")
	return dir, nil
}

// keptFor outlasts any command.
const keptFor = 30 * 24 * time.Hour

// keepFiles returns a folder with just these files. It is named for them, so that other
// people and processes never change it.
func keepFiles(parent string, files map[string]string) (string, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", files))
	dir := filepath.Join(parent, hex.EncodeToString(sum[:12]))
	if err := os.Chtimes(dir, time.Time{}, time.Now()); err == nil {
		return dir, nil
	}
	earlier, _ := os.ReadDir(parent) // There may be none yet.
	for _, entry := range earlier {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name())) // The next new folder tries again.
		}
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, "new-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(draft, name), []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
}
