// Package workspace knows the folders in which agents work.
package workspace

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// An Instruction is a file that becomes part of the system prompt.
type Instruction struct {
	Name string
	// Private files enter only the owner's direct chats.
	Private bool
}

// Instructions are in the order in which the prompt has them.
var Instructions = []Instruction{
	{"AGENTS.md", false}, {"SOUL.md", false}, {"TOOLS.md", false}, {"IDENTITY.md", false},
	{"USER.md", true}, {"HEARTBEAT.md", true}, {"BOOTSTRAP.md", true}, {"MEMORY.md", true},
}

// InstructionDirs hold skills and workflows. Like [Instructions], they steer later
// turns, so commands cannot change them.
var InstructionDirs = []string{"skills", "workflows", ".agents"}

//go:embed templates
var templates embed.FS

// Seed creates a workspace. It writes the starter files only into an empty one, so
// that a file which the owner deleted stays deleted.
func Seed(dir string, starterFiles bool) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	existing, err := os.ReadDir(dir)
	if err != nil || len(existing) > 0 || !starterFiles {
		return err
	}
	for _, file := range Instructions {
		text, err := templates.ReadFile("templates/" + file.Name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		// Not synced: a starter file that a power cut empties is no loss.
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, file.Name), text, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
