package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backup"
)

const (
	keptCopies = 20
	copyName   = "chela-%09d.json"
)

// CopiesDir returns the folder with the earlier versions of a home's chela.json. It is among
// the backups, which no tool may read.
func CopiesDir(home string) string { return filepath.Join(home, backup.Folder, "config") }

// keepCopy stores what chela.json has held until now, and removes the oldest copies.
func keepCopy(home string, data []byte) error {
	dir := CopiesDir(home)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	last := 0
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		_, err := fmt.Sscanf(e.Name(), strings.Replace(copyName, "09", "", 1), &last)
		return err != nil
	})
	if err := textfile.Write(filepath.Join(dir, fmt.Sprintf(copyName, last+1)), data); err != nil {
		return err
	}
	for _, old := range entries[:max(0, len(entries)+1-keptCopies)] {
		err = errors.Join(err, os.Remove(filepath.Join(dir, old.Name())))
	}
	return err
}
