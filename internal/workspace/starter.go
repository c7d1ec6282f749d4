package workspace

import (
	"bytes"
	"os"
	"path/filepath"
)

// IsStarter reports whether a workspace's file is still as [Seed] wrote it.
func IsStarter(dir, name string) bool {
	template, err := templates.ReadFile("templates/" + name)
	if err != nil {
		return false
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	return err == nil && bytes.Equal(data, template)
}
