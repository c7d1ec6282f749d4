package workspace

import (
	"bytes"
	"os"
	"path/filepath"
)

// Starter returns a file as [Seed] writes it.
func Starter(name string) ([]byte, error) { return templates.ReadFile("templates/" + name) }

// IsStarter reports whether a workspace's file is still as [Seed] wrote it.
func IsStarter(dir, name string) bool {
	template, err := Starter(name)
	if err != nil {
		return false
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	return err == nil && bytes.Equal(data, template)
}
