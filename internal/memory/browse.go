package memory

import (
	"errors"
	"io/fs"
	"os"
)

// NoteNames lists the notes on a shelf.
func (m *Memory) NoteNames(s Shelf) (names []string, err error) {
	root, err := os.OpenRoot(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	for name := range notesIn(root, func(string, error) {}) { // Problems reports those
		names = append(names, name)
	}
	return names, nil
}

// Note returns the whole of a note, redacted.
func (m *Memory) Note(s Shelf, name string) (string, error) {
	name, err := noteName(s, name)
	if err != nil {
		return "", err
	}
	return m.readNote(s, name)
}
