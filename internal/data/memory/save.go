package memory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/turn"
)

// keptCopies is how many earlier states of one note are kept.
const keptCopies = 20

// A note is a file that is about to change.
type note struct {
	root  *os.Root
	name  string
	saved []byte
	file  *textfile.File
	text  string
	// seen is the digest of the note as it was read, if nodes share it.
	seen backend.Digest
}

func (n *note) edit(s Scope, data []byte) backend.Edit {
	return backend.Edit{Dir: s.Dir, Change: backend.Change{Name: n.name, Data: data}, Seen: n.seen}
}

// revise returns the note with another text, in the form that it has.
func (n *note) revise(text string) ([]byte, error) {
	data, err := n.file.Revise(text)
	if err != nil {
		return nil, fmt.Errorf("%s was not changed: %w; save to another note, or ask the user to save this one as UTF-8", n.name, err)
	}
	return data, nil
}

// change has a turn's change of a note recorded, for undo and for the note's origin. It runs
// f again if another node changes the note first.
func (m *Memory) change(t *turn.Turn, s Scope, name string, f func(*note) error) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	return m.Undo.Write(t, s.Dir, name, func() error {
		return backend.Afresh(func() error { return m.changeOnce(s, name, f) })
	})
}

func (m *Memory) changeOnce(s Scope, name string, f func(*note) error) error {
	root, err := m.openNotes(s)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Readlink(name); err == nil {
		return fmt.Errorf("%s is a link, which could lead anywhere; save to another note", name)
	}
	n := &note{root: root, name: name}
	n.saved, err = workspace.ReadFile(root, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	n.file = textfile.Open(n.saved, "")
	n.text = n.file.Text()
	if m.Checkouts != nil {
		n.seen = backend.DigestOf(n.saved, err)
	}
	return f(n)
}

func oneLine(text string) string {
	return strings.TrimPrefix(strings.Join(strings.Fields(text), " "), "- ")
}

// isBlank reports whether a line has nothing but a bullet or a mark.
func isBlank(line string) bool {
	return strings.Trim(strings.ReplaceAll(line, origin.Mark, ""), "-*. \t") == ""
}

// save adds a fact that a turn has asked for, and records where it came from.
func (m *Memory) save(t *turn.Turn, s Scope, name, fact string) error {
	if err := m.add(t, s, name, fact); err != nil {
		return err
	}
	m.noteSource(t, s, saved, time.Now(), fact)
	return nil
}

// add appends each fact that the note lacks as one item of a list.
func (m *Memory) add(t *turn.Turn, s Scope, name string, facts ...string) error {
	return m.change(t, s, name, func(n *note) error {
		var added string
		for _, fact := range facts {
			line := "- " + oneLine(m.Secrets.Redact(fact))
			if !strings.Contains("\n"+n.text+added, "\n"+line+"\n") {
				added += line + "\n"
			}
		}
		if n.text != "" && !strings.HasSuffix(n.text, "\n") {
			added = "\n" + added
		}
		data, err := n.revise(n.text + added)
		if err != nil {
			return err
		}
		tail, grows := bytes.CutPrefix(data, n.saved)
		if !grows {
			return m.rewrite(s, n, n.text+added)
		} else if m.Checkouts != nil {
			return m.Checkouts.Commit(n.edit(s, data))
		}
		if err := n.root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		file, err := n.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		if err != nil {
			return err
		}
		_, err = file.Write(tail)
		return errors.Join(err, file.Sync(), file.Close())
	})
}

// correct makes the change of a call with old, and shows the line that results, so that the model
// sees if it has garbled one.
func (m *Memory) correct(ctx context.Context, t *turn.Turn, s Scope, name string, args saveArgs) (string, error) {
	outside, err := m.outsideInNote(s, name)
	if err != nil {
		return "", err
	}
	result, err := m.replace(t, s, name, args.Old, args.Text)
	if err != nil {
		return "", err
	}
	shown, reached := "The line is gone.", "Past conversations may still mention the old text."
	if result != "" {
		shown = "The line now reads:\n" + textfile.Excerpt(result, 4*maxFactBytes)
		m.noteSource(t, s, corrected, time.Now(), result)
		if oneLine(result) != oneLine(args.Text) { // The rest of it is read from the note.
			t.Outside.Add(outside)
		}
	}
	if args.Text == "" {
		if reached, _, err = m.forgetInConversations(ctx, t, s, args.Old); err != nil {
			return "", err
		}
	}
	return "Changed " + name + ". " + shown + "\n" + reached, m.dropFromIndex(ctx, s)
}

// dropFromIndex has the text that was removed from a note leave the index now, and not at the next search.
func (m *Memory) dropFromIndex(ctx context.Context, s Scope) error {
	return m.with(ctx, s, func(o *open) error { return o.index.Compact() })
}

// replace puts text in the place of old, and returns the line that results. It drops one that
// this leaves empty.
func (m *Memory) replace(t *turn.Turn, s Scope, name, old, text string) (result string, err error) {
	err = m.change(t, s, name, func(n *note) error {
		switch count := strings.Count(n.text, old); {
		case count == 0:
			return fmt.Errorf("old is not in %s; copy it exactly from memory_search", name)
		case count > 1:
			return fmt.Errorf("old occurs %d times in %s; include more of the text around it", count, name)
		}
		before, after, _ := strings.Cut(n.text, old)
		start := strings.LastIndexByte(before, '\n') + 1
		rest, after, _ := strings.Cut(after, "\n")
		if strings.HasPrefix(old, "- ") && text != "" {
			before += "- "
		}
		line := strings.TrimRight(before[start:]+oneLine(m.Secrets.Redact(text))+rest, " \r")
		if isBlank(line) {
			line = ""
		} else {
			line += "\n"
		}
		result = strings.TrimSpace(line)
		return m.rewrite(s, n, before[:start]+line+after)
	})
	return result, err
}

// rewrite first copies the note to where neither a search nor a tool finds it.
func (m *Memory) rewrite(s Scope, n *note, text string) error {
	data, err := n.revise(text)
	if err != nil {
		return err
	}
	top, folder := m.copiesDir(s), url.PathEscape(n.name)
	dir := filepath.Join(top, folder)
	if err := errors.Join(m.Checkouts.Sync(top), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	copies, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	copies = slices.DeleteFunc(copies, func(e fs.DirEntry) bool { return e.Name()[0] == '.' })
	number := 0
	if len(copies) > 0 {
		// If the name has no number, the numbering starts again.
		_, _ = fmt.Sscanf(copies[len(copies)-1].Name(), "%d_", &number)
	}
	name := fmt.Sprintf("%06d_%s.md", number+1, time.Now().In(m.Zone).Format("2006-01-02T150405"))
	surplus := copies[:max(0, len(copies)+1-keptCopies)]
	if m.Checkouts != nil {
		edits := []backend.Edit{n.edit(s, data), {Dir: top, Change: backend.Change{Name: folder + "/" + name, Data: n.saved}, Seen: backend.Absent}}
		for _, oldest := range surplus {
			if seen := backend.DigestOf(os.ReadFile(filepath.Join(dir, oldest.Name()))); seen != "" && seen != backend.Absent {
				edits = append(edits, backend.Edit{Dir: top, Change: backend.Change{Name: folder + "/" + oldest.Name(), Remove: true}, Seen: seen})
			}
		}
		return m.Checkouts.Commit(edits...)
	}
	if err := textfile.Write(filepath.Join(dir, name), n.saved); err != nil {
		return fmt.Errorf("keep a copy of %s: %w", n.name, err)
	}
	for _, oldest := range surplus {
		// One copy too many does no harm.
		_ = os.Remove(filepath.Join(dir, oldest.Name()))
	}
	return workspace.WriteFile(n.root, n.name, data)
}

// find returns the one note that holds a text.
func (m *Memory) find(s Scope, text string) (string, error) {
	var names []string
	if root, err := m.openNotes(s); err == nil {
		defer root.Close()
		for name := range notesIn(root, func(string, error) {}) {
			if content, err := m.read(root, name); err == nil && strings.Contains(content, text) {
				names = append(names, name)
			}
		}
	}
	switch len(names) {
	case 0:
		return "", errInNoNote
	case 1:
		return names[0], nil
	}
	return "", fmt.Errorf("old is in %s; call once for each, with its path", textfile.Excerpt(strings.Join(names, ", "), 500))
}
