package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/safety/autorun"
)

// The broker lets no command set up code that git would run outside the sandbox. Hooks cannot be
// written at all. Git replaces a config by a rename, and the broker then puts a checked copy in
// its place, which no open file and no other name leads to.

// checkedSuffix ends the name of such a copy while it is written. No command may use it.
const checkedSuffix = ".chela-checked"

// refuse tells the command's reader why, which an error number cannot.
func (c *call) refuse(path string, why error) error {
	// The call fails whether or not this arrives.
	_, _ = unix.Write(c.stderr, fmt.Appendf(nil, "sandbox: %q could make git run code outside the sandbox (%v). Changing it needs elevated.\n", path, why))
	return unix.EACCES
}

var errGitRuns = errors.New("git takes hooks or config from there")

// guardsGit reports whether a path outlasts the command.
func (c *call) guardsGit(path string) bool { return !Within(path, c.Temp) }

// checkGit returns an error if git may run what is at a path.
func (c *call) checkGit(path string) error {
	if c.guardsGit(path) && (c.git.Covers(path) || strings.HasSuffix(strings.ToLower(path), checkedSuffix)) {
		return c.refuse(path, errGitRuns)
	}
	return nil
}

// changeUnlessGit runs apply, which puts something at a path, unless git may run that. A new folder is
// empty, and so matters only if it makes a repository of the one around it.
func (c *call) changeUnlessGit(at target, newFolder bool, apply func() error) error {
	if !c.guardsGit(at.real) {
		return apply()
	}
	unlock, err := lockFolderOf(at.real)
	if err != nil {
		return err
	}
	defer unlock()
	if !newFolder {
		if err := c.checkGit(at.real); err != nil {
			return err
		}
	}
	if autorun.Founds(at.real) {
		if err := checkRepository(filepath.Dir(at.real)); err != nil {
			return c.refuse(at.real, err)
		}
	}
	return apply()
}

// lockFolderOf keeps the broker of another command from making a repository of a folder between
// a check and a change.
func lockFolderOf(path string) (unlock func(), err error) {
	dir := filepath.Dir(path)
	if strings.EqualFold(filepath.Base(dir), "hooks") {
		dir = filepath.Dir(dir)
	} else if !autorun.Shapes(path) {
		return func() {}, nil
	}
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	for range 1000 {
		if err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return func() { closeFD(fd) }, nil // Some file systems have no locks.
		}
		time.Sleep(time.Millisecond)
	}
	closeFD(fd)
	return nil, unix.EBUSY
}

// checkRepository checks a folder that is about to become a repository.
func checkRepository(dir string) error {
	if err := autorun.CheckFolder(dir); err != nil {
		return err
	}
	for _, name := range autorun.ConfigNames {
		path := filepath.Join(dir, name)
		config, err := autorun.ReadConfig(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := cmp.Or(err, autorun.CheckConfig(dir, nil, config)); err != nil {
			return err
		}
		if err := putChecked(path, config); err != nil {
			return err
		}
	}
	return nil
}

func putChecked(path string, content []byte) error {
	_ = os.Remove(path + checkedSuffix) // A killed command may have left one.
	file, err := os.OpenFile(path+checkedSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil {
		_ = file.Chmod(info.Mode().Perm()) // The default serves too.
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(path+checkedSuffix, path)
}

// renameUnlessGit is [call.changeUnlessGit] for a rename.
func (c *call) renameUnlessGit(source, at target, flags int) error {
	rename := func() error {
		return unix.Renameat2(source.dir, source.name, at.dir, at.name, uint(flags))
	}
	if c.guardsGit(source.real) && autorun.Anchors(source.real) {
		return c.refuse(source.real, errGitRuns)
	}
	info, err := os.Lstat(source.handle())
	if err != nil || !c.guardsGit(at.real) && flags&unix.RENAME_EXCHANGE == 0 {
		return rename()
	}
	if !info.Mode().IsRegular() {
		defer c.git.Reset()
	}
	switch {
	case flags&unix.RENAME_EXCHANGE != 0:
		if autorun.Shapes(source.real) || autorun.Shapes(at.real) || c.guardsGit(source.real) != c.guardsGit(at.real) {
			return unix.EINVAL // That is the answer of a file system that cannot exchange.
		}
		defer c.git.Reset()
		if err := c.checkGit(source.real); err != nil {
			return err
		}
	case info.IsDir() && !c.guardsGit(source.real):
		return unix.EXDEV // The caller then copies the folder, and each file is judged.
	case strings.HasSuffix(strings.ToLower(source.real), checkedSuffix):
		return unix.EACCES
	case autorun.IsConfig(at.real) && flags == 0:
		return c.replaceConfig(source, at)
	case strings.EqualFold(filepath.Base(at.real), ".git"):
		if err := autorun.CheckDotGit(source.real); err != nil {
			return c.refuse(at.real, err)
		}
		return rename()
	}
	return c.changeUnlessGit(at, false, rename)
}

func (c *call) replaceConfig(source, at target) error {
	fresh, err := autorun.ReadConfig(source.handle())
	if err == nil {
		old, _ := autorun.ReadConfig(at.handle()) // Without an old one, every line is new.
		err = autorun.CheckConfig(filepath.Dir(at.real), old, fresh)
	}
	if err != nil {
		return c.refuse(at.real, err)
	}
	if err := putChecked(at.handle(), fresh); err != nil {
		return err
	}
	return unix.Unlink(source.handle())
}
