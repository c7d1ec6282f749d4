package shell

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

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

// gitConfig lets a first commit work. A repository's own identity comes before it.
const gitConfig = "[user]\n\tname = Chela\n\temail = chela@localhost\n"

// home returns the $HOME of a working folder's commands.
func (s *shell) home(dir string) (string, error) {
	sum := sha256.Sum256([]byte(dir))
	home := filepath.Join(s.Homes, hex.EncodeToString(sum[:8]))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	// Exclusive, so that it follows no link that a command has left there.
	file, err := os.OpenFile(filepath.Join(home, ".gitconfig"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return home, nil
	} else if err != nil {
		return "", err
	}
	_, err = file.WriteString(gitConfig)
	return home, errors.Join(err, file.Close())
}
