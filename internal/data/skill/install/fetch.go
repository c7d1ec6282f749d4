package install

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/skill"
)

const (
	archiveSuffix = `(?i)\.(zip|skill|tar|tgz|tar\.gz)$`
	gitAddress    = `^((https?|ssh|git|file)://|\w[\w.-]*@[\w.-]+:)`
)

// Fetch returns a folder that holds the source's files, and has no link in its path.
// A folder that it makes is named after the source, for a skill that has no name.
func Fetch(ctx context.Context, o Options, scratch string) (dir string, err error) {
	address, ref, _ := strings.Cut(o.From, "#")
	base, _, _ := strings.Cut(path.Base(filepath.ToSlash(address)), "?")
	suffix := regexp.MustCompile(archiveSuffix).FindString(base)
	dir = filepath.Join(scratch, path.Clean("/"+strings.TrimSuffix(strings.TrimSuffix(base, suffix), ".git")))
	switch info, statErr := os.Stat(o.From); {
	case statErr == nil && info.IsDir():
		dir, err = filepath.Abs(o.From)
	case statErr == nil && strings.EqualFold(info.Name(), skill.FileName):
		dir, err = filepath.Abs(filepath.Dir(o.From))
	case statErr == nil:
		err = unpack(o.From, dir)
	case suffix != "" && (strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")):
		if err = download(ctx, o.HTTP, address, scratch+".download"); err == nil {
			err = unpack(scratch+".download", dir)
		}
	case regexp.MustCompile(gitAddress).MatchString(address):
		err = clone(ctx, address, ref, dir, o.Unattended)
	default:
		err = fmt.Errorf("%w; name a folder, an archive or a git address", statErr)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func download(ctx context.Context, client *http.Client, address, file string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s; check the address", req.URL.Host, resp.Status)
	}
	return (&tree{dir: filepath.Dir(file)}).add(filepath.Base(file), 0o600, resp.Body)
}

func clone(ctx context.Context, address, ref, dir string, unattended bool) error {
	args := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.symlinks=true", "clone", "--quiet", "--depth=1", "--no-recurse-submodules"}
	if ref != "" {
		args = append(args, "--branch="+ref)
	}
	cmd := exec.CommandContext(ctx, "git", append(args, "--", address, dir)...)
	cmd.Env = append(os.Environ(), "GIT_LFS_SKIP_SMUDGE=1")
	if unattended {
		cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0")
	}
	out, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("git is not installed; install it, or download the skill as an archive")
	} else if err != nil {
		return fmt.Errorf("git could not clone it: %s; give the repository's own address, and choose a skill in it with --skill", textfile.Excerpt(string(out), 300))
	}
	return nil
}
