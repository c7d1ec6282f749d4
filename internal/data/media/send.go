package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/turn"
)

// storedCopies is how often a file is in memory while it is put in the outbox.
const storedCopies = 3

// attach moves the files that a reply names, outside code blocks, from its text to its Files,
// and adds those that its turn has made.
func (m *Media) attach(ctx context.Context, t *turn.Turn, out *turn.Outcome) {
	owed, names, err := m.owed(t)
	if err != nil {
		m.Log.Error("cannot find the files that a turn has made", "session", t.Session, "error", err)
		out.Text += "\n\n(I could not look up whether there are files to send. Ask for any that is missing.)"
	}
	if len(owed) == 0 && !strings.Contains(out.Text, turn.MediaToken) {
		return
	}
	var text, listed strings.Builder
	if len(owed) > 0 && turn.Spoken(out.Text) == "" {
		// The model was told that the files go with its reply, and has nothing to add.
		out.Text = ""
	}
	for _, name := range owed {
		listed.WriteString(turn.MediaToken + name + "\n")
	}
	made := slices.Concat(owed, names)
	var size int64
	fenced, reserved := false, false
	for line := range strings.Lines(listed.String() + out.Text) {
		fenced = fenced != strings.HasPrefix(strings.TrimSpace(line), "```")
		name, named := strings.CutPrefix(strings.TrimLeft(line, " *`"), turn.MediaToken)
		name = strings.Trim(name, " \r\n*`\"'")
		// A model may name a made file without its folder.
		if i := slices.IndexFunc(made, func(path string) bool { return filepath.Base(path) == name }); i >= 0 {
			name = made[i]
		}
		switch {
		case fenced || !named || name == "":
			text.WriteString(line)
		case strings.Contains(name, "://"):
			// A URL stays in the text, and is never fetched.
			text.WriteString(name + "\n")
		case !slices.Contains(names, nameOf(t, name)):
			names = append(names, nameOf(t, name))
			file, err := m.open(t, name, func(more int64) error {
				if size+more > 2*m.MaxBytes {
					return fmt.Errorf("a reply carries at most %d MB of files, so ask for it by itself", 2*m.MaxBytes>>20)
				}
				size += more
				if reserved || size < 1<<20 {
					return nil
				}
				// What the later files need is not known yet, and a pool is taken only once.
				reserved = true
				release, err := inflight.Files.Reserve(ctx, storedCopies*m.MaxBytes)
				context.AfterFunc(ctx, release)
				return err
			})
			if len(out.Files) == maxFiles {
				err = fmt.Errorf("a reply carries at most %d files", maxFiles)
			}
			if err != nil {
				fmt.Fprintf(&text, "(I could not send %s: %v.)\n", markdown.Literal(name), err)
			} else {
				out.Files = append(out.Files, file)
				if last := len(out.History) - 1; last >= 0 {
					out.History[last].Files = append(out.History[last].Files, nameOf(t, name))
				}
				if t.Terminal {
					t.Emit(turn.Event{Kind: turn.EventFile, Text: m.Files.Grants.Whole(t, name)})
				}
			}
		}
	}
	// Without a word, work in the background would count as having nothing to say.
	out.Text = strings.TrimSpace(text.String())
	if out.Text == "" && !t.Delivers() && !t.Terminal && !t.Browser && len(out.Files) > 0 {
		out.Text = markdown.Literal(out.Files[0].Name)
	}
}

// Open returns a file for a turn to send. That takes the right to read it, and it must be
// in the turn's own folder or a granted one.
func (m *Media) Open(t *turn.Turn, path string) (chat.File, error) {
	return m.open(t, path, func(int64) error { return nil })
}

// open asks admit before it reads a file of some size.
func (m *Media) open(t *turn.Turn, path string, admit func(size int64) error) (chat.File, error) {
	if !t.MayUse("read") {
		return chat.File{}, errors.New("sending a file takes the read tool, which is not allowed here")
	}
	folder, name, err := m.Files.OpenPath(t, path)
	if errors.Is(err, backend.ErrNotGrantable) {
		return chat.File{}, errors.New("only files in the working folder can be sent")
	} else if err != nil {
		return chat.File{}, err
	}
	defer func() { _ = folder.Close() }()
	if name, err = backend.Spell(folder, name); err != nil {
		return chat.File{}, err
	}
	entry, err := folder.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return chat.File{}, errors.New("there is no such file")
	case err != nil:
		return chat.File{}, err
	case entry.Size > m.MaxBytes:
		return chat.File{}, m.tooLarge()
	}
	if err := admit(entry.Size); err != nil {
		return chat.File{}, err
	}
	data, err := folder.Read(name)
	backend.Overlook(folder, name)
	if len(data) == 0 {
		return chat.File{}, cmp.Or(err, errors.New("it is empty"))
	}
	return chat.File{Name: filepath.Base(path), MIME: http.DetectContentType(data), Data: data}, err
}
