package media

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/turn"
)

// attach moves the files that a reply names, outside code blocks, from its text to its Files.
func (m *Media) attach(t *turn.Turn, out *turn.Outcome) {
	if !strings.Contains(out.Text, turn.MediaToken) {
		return
	}
	var text strings.Builder
	var names []string
	fenced := false
	for line := range strings.Lines(out.Text) {
		fenced = fenced != strings.HasPrefix(strings.TrimSpace(line), "```")
		name, named := strings.CutPrefix(strings.TrimLeft(line, " *`"), turn.MediaToken)
		name = strings.Trim(name, " \r\n*`\"'")
		switch {
		case fenced || !named || name == "":
			text.WriteString(line)
		case strings.Contains(name, "://"):
			// A URL stays in the text, and is never fetched.
			text.WriteString(name + "\n")
		case !slices.Contains(names, name):
			names = append(names, name)
			file, err := m.Open(t, name)
			if len(out.Files) == maxFiles {
				err = fmt.Errorf("a reply carries at most %d files", maxFiles)
			}
			if err != nil {
				fmt.Fprintf(&text, "(I could not send %s: %v.)\n", markdown.Literal(name), err)
			} else {
				out.Files = append(out.Files, file)
			}
		}
	}
	// Without a word, work in the background would count as having nothing to say.
	out.Text = strings.TrimSpace(text.String())
	if out.Text == "" && !t.Delivers() && len(out.Files) > 0 {
		out.Text = markdown.Literal(out.Files[0].Name)
	}
}

// Open returns a file for a turn to send. That takes the right to read it, and it must be
// in the turn's own folder.
func (m *Media) Open(t *turn.Turn, path string) (chat.File, error) {
	if !t.MayUse("read") {
		return chat.File{}, errors.New("sending a file takes the read tool, which is not allowed here")
	}
	if filepath.IsAbs(path) {
		path, _ = filepath.Rel(t.Dir, path)
	}
	if !filepath.IsLocal(path) {
		return chat.File{}, errors.New("only files in the working folder can be sent")
	}
	folder, err := m.Files.Open(t)
	if err != nil {
		return chat.File{}, err
	}
	defer func() { _ = folder.Close() }()
	name := filepath.ToSlash(filepath.Clean(path))
	entry, err := folder.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return chat.File{}, errors.New("there is no such file")
	case err != nil:
		return chat.File{}, err
	case entry.Size > m.MaxBytes:
		return chat.File{}, m.tooLarge()
	}
	data, err := folder.Read(name)
	if len(data) == 0 {
		return chat.File{}, cmp.Or(err, errors.New("it is empty"))
	}
	return chat.File{Name: filepath.Base(path), MIME: http.DetectContentType(data), Data: data}, err
}
