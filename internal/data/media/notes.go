package media

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/turn"
)

// A Noted is a file that a message has brought.
type Noted struct {
	// Name is the one that it came under, and Path where it is in its folder, if that is the reader's.
	Name string `json:"name"`
	Path string `json:"path"`
	// Note is what the model has read of it, such as its text or its transcript.
	Note string `json:"note,omitzero"`
}

var (
	// fileNote matches the start of what [Media.Receive] tells the model of a file.
	fileNote = lazy.Regexp(`(?m)^\[(?:File|Quoted file) saved as (` + inbound + `/[^,\n]+), \d+ bytes(?:, sent as ("(?:[^"\\]|\\.)*"))?`)
	// savedPrefix is what keeps the names of received files apart.
	savedPrefix = lazy.Regexp(`^[0-9a-f]{7,8}-`)
)

func receivedName(name string) string { return savedPrefix().ReplaceAllString(path.Base(name), "") }

// CutNotes parts the text of a user's message into their own words and its files.
func CutNotes(text string) (words string, files []Noted) {
	notes := fileNote().FindAllStringSubmatchIndex(text, -1)
	if notes == nil {
		return text, nil
	}
	for i, at := range notes {
		end := len(text)
		if i+1 < len(notes) {
			end = notes[i+1][0]
		}
		file := Noted{Path: text[at[2]:at[3]], Note: text[at[1]:end]}
		if at[4] >= 0 {
			file.Name, _ = strconv.Unquote(text[at[4]:at[5]]) // The name that it is saved under will do.
		}
		file.Name = cmp.Or(file.Name, receivedName(file.Path))
		if _, content, has := strings.Cut(file.Note, ":]\n"); has {
			file.Note = content
		} else {
			file.Note = strings.Trim(file.Note, ". ]\n")
		}
		file.Note = strings.TrimSpace(file.Note)
		files = append(files, file)
	}
	return strings.TrimSpace(text[:notes[0][0]]), files
}

// CutSent takes out of a reply the lines that name the files which went with it.
func CutSent(text string, sent []string) (words string, files []Noted) {
	if len(sent) == 0 {
		return text, nil
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimLeft(line, " *`"), turn.MediaToken) {
			kept.WriteString(line)
		}
	}
	for _, name := range sent {
		files = append(files, Noted{Name: path.Base(name), Path: name})
	}
	return strings.TrimSpace(kept.String()), files
}
