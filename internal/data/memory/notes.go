package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/document"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// longTermNote is the note that enters the prompt.
	longTermNote = "MEMORY.md"
	notesDir     = "memory"
)

func isNote(name string) bool {
	return name == longTermNote || strings.HasPrefix(name, notesDir+"/") && strings.EqualFold(path.Ext(name), ".md") && !strings.Contains(name, "/.")
}

// isDocument reports whether a file is one, such as a PDF, that is searched with the notes and never changed.
func isDocument(name string) bool {
	return strings.HasPrefix(name, notesDir+"/") && document.HasEnding(name) && !strings.Contains(name, "/.")
}

// noteName checks a path that a model gave.
func noteName(s Scope, given string) (string, error) {
	name := nameIn(s, given)
	if !isNote(name) {
		return "", fmt.Errorf("%q is not a note; use %s or %s/NAME.md", given, longTermNote, notesDir)
	}
	return name, nil
}

func nameIn(s Scope, given string) string {
	return path.Clean(filepath.ToSlash(strings.TrimPrefix(given, s.Dir+string(filepath.Separator))))
}

func (m *Memory) zoneOf(t *turn.Turn) *time.Location {
	if m.ZoneOf == nil {
		return m.Zone
	}
	return m.ZoneOf(m.DB.Reader, t.User())
}

// todaysNote returns the note of the day that it is for a turn's sender.
func (m *Memory) todaysNote(t *turn.Turn) string {
	return notesDir + "/" + time.Now().In(m.zoneOf(t)).Format(time.DateOnly) + ".md"
}

// dayOf returns the date with which a note's name begins, or "".
func dayOf(name string) string {
	day := textfile.Head(path.Base(name), len(time.DateOnly))
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return ""
	}
	return day
}

// notesIn yields the notes of a folder, and tells skip of those that it cannot reach.
func notesIn(root *os.Root, skip func(name string, err error)) iter.Seq2[string, fs.FileInfo] {
	return filesIn(root, isNote, skip)
}

func filesIn(root *os.Root, wanted func(name string) bool, skip func(name string, err error)) iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		offer := func(name string, info fs.FileInfo, err error) bool {
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				skip(name, err)
			}
			return err != nil || yield(name, info)
		}
		if info, err := root.Stat(longTermNote); !offer(longTermNote, info, err) {
			return
		}
		_ = fs.WalkDir(root.FS(), notesDir, func(name string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			switch {
			case err != nil:
			case entry.IsDir() && entry.Name()[0] == '.':
				return fs.SkipDir
			case entry.IsDir() || !wanted(name):
				return nil
			case entry.Type().IsRegular():
				info, err = entry.Info()
			default:
				info, err = root.Stat(name)
			}
			if !offer(name, info, err) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

func (m *Memory) read(root *os.Root, name string) (string, error) {
	data, err := workspace.ReadFile(root, name)
	return m.Secrets.Redact(textfile.Decode(data)), err
}

func (m *Memory) readNote(s Scope, name string) (string, error) {
	root, err := m.openNotes(s)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return m.read(root, name)
}

// readAny returns the text of a note or of a document.
func (m *Memory) readAny(ctx context.Context, root *os.Root, name string) (string, error) {
	if !isDocument(name) {
		data, err := workspace.ReadFile(root, name)
		text := m.Secrets.Redact(textfile.Decode(data))
		if guess := textfile.Guess(data); guess != "" {
			text += fmt.Sprintf("\n[This note is not UTF-8, and was read as %s. If letters look wrong, the user should save it as UTF-8.]", guess)
		}
		return text, err
	}
	file, err := workspace.OpenFile(root, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	source, release, err := document.Load(ctx, name, file)
	defer release()
	if err != nil {
		return "", err
	} else if source.Format == "" {
		return "", errors.New("it is not the kind of document that its name says")
	}
	d, err := document.Convert(ctx, source)
	return m.Secrets.Redact(d.String()), err
}
