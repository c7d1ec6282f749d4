package backend

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/data/workspace"
)

// split keeps files in the database, except those that the prompt, memory and skills
// read from disk: there, what the model writes takes effect.
type split struct {
	disk     *disk
	database Folder
}

func onDisk(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top == "memory" || slices.Contains(workspace.InstructionDirs, top) ||
		slices.ContainsFunc(workspace.Instructions, func(file workspace.Instruction) bool { return file.Name == top })
}

func (s *split) of(name string) Folder {
	if onDisk(name) {
		return s.disk
	}
	return s.database
}

func (s *split) Close() error { return s.disk.Close() }

func (s *split) Read(name string) ([]byte, error) { return s.of(name).Read(name) }

func (s *split) Stat(name string) (Entry, error) { return s.of(name).Stat(name) }

func (s *split) List(name string) ([]Entry, error) {
	entries, err := s.of(name).List(name)
	if name != "." || err != nil {
		return entries, err
	}
	top, err := s.disk.List(name)
	entries = append(entries, slices.DeleteFunc(top, func(e Entry) bool { return !onDisk(e.Name) })...)
	slices.SortFunc(entries, ByName)
	return entries, err
}

func (s *split) Apply(changes ...Change) error {
	var files, rows []Change
	for _, c := range changes {
		if onDisk(c.Name) {
			files = append(files, c)
		} else {
			rows = append(rows, c)
		}
	}
	return s.disk.applyWith(files, func() error { return s.database.Apply(rows...) })
}
