package shell

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/chela-agent/chela/internal/data/workspace"
)

// instructions returns the paths in a working folder that steer later turns.
func instructions(dir string) (paths []string) {
	for _, file := range workspace.Instructions {
		paths = append(paths, filepath.Join(dir, file.Name))
	}
	for _, name := range workspace.InstructionDirs {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// home returns the $HOME of a working folder's commands.
func (s *shell) home(dir string) (string, error) {
	sum := sha256.Sum256([]byte(dir))
	home := filepath.Join(s.Homes, hex.EncodeToString(sum[:8]))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	return home, dropOwnIdentity(home)
}

// dropOwnIdentity takes the name Chela out of a home's git config, where it would hide the person's.
func dropOwnIdentity(home string) error {
	// The root follows no link out of the home, and the open does not wait at a pipe.
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(".gitconfig", os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil //nolint:nilerr // There is none, or a command has made it its own.
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return err
	}
	config, err := io.ReadAll(file)
	kept := strings.NewReplacer("\tname = Chela\n", "", "\temail = chela@localhost\n", "").Replace(string(config))
	if err != nil || len(kept) == len(config) {
		return err
	}
	_, err = file.WriteAt([]byte(kept), 0)
	return errors.Join(err, file.Truncate(int64(len(kept))))
}
