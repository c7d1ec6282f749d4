package skill

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela-agent/chela/internal/data/workspace"
)

// FileName is the file that makes a folder a skill.
const FileName = "SKILL.md"

const (
	maxFileBytes = 256_000
	// maxDepth lets skills be grouped, as in repository/skills/category/name.
	maxDepth = 4
)

// Find returns the paths of the SKILL.md files at or beneath dir, in order. It does
// not look inside a skill for more.
func Find(dir string) []string { return find(dir, maxDepth) }

func find(dir string, depth int) (files []string) {
	// Most places for skills do not exist.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), FileName) {
			return []string{filepath.Join(dir, entry.Name())}
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		if depth > 0 && !entry.Type().IsRegular() && !strings.HasPrefix(name, ".") && name != "node_modules" && name != "__MACOSX" {
			files = append(files, find(filepath.Join(dir, name), depth-1)...)
		}
	}
	return files
}

// Read parses a SKILL.md, which may not be a link out of its folder.
func Read(file string) (s Skill, body string, err error) {
	dir, name := filepath.Split(file)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return s, "", err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil {
		return s, "", fmt.Errorf("%w; it must be a file in the skill's own folder", err)
	} else if info.Size() > maxFileBytes {
		return s, "", fmt.Errorf("it has %d bytes and the most is %d; move details into other files of its folder", info.Size(), maxFileBytes)
	}
	data, err := workspace.ReadFile(root, name)
	if err != nil {
		return s, "", err
	}
	return Parse(filepath.Base(dir), data)
}
