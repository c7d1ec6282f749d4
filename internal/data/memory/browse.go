package memory

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// NoteNames lists the notes on a scope.
func (m *Memory) NoteNames(s Scope) (names []string, err error) {
	root, err := m.openNotes(s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	// Notes that cannot be reached are skipped here, since Problems reports them.
	for name := range notesIn(root, func(string, error) {}) {
		names = append(names, name)
	}
	return names, nil
}

// Note returns the whole of a note, redacted.
func (m *Memory) Note(s Scope, name string) (string, error) {
	name, err := noteName(s, name)
	if err != nil {
		return "", err
	}
	return m.readNote(s, name)
}

// SetNote replaces a note that still reads as base, and keeps a copy of what it was.
func (m *Memory) SetNote(s Scope, name, base, text string) error {
	name, err := noteName(s, name)
	if err != nil {
		return err
	}
	return m.change(nil, s, name, func(n *note) error {
		switch now := n.text; {
		case m.Secrets.Redact(now) != now:
			return fmt.Errorf("%s holds a secret, which was masked and would be lost; edit the file in %s", name, s.Dir)
		case now != base:
			return fmt.Errorf("%s has changed since you read it; read it again, and make your edit in the new text", name)
		}
		return m.rewrite(s, n, textfile.Decode([]byte(text)))
	})
}
