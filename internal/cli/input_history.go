package cli

import (
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
)

const (
	maxHistoryLines = 500
	// maxChoices is how many ways to go on Tab lists.
	maxChoices = 60
)

// inputHistory is the lines that were typed in chats, kept in a file. It is a [term.History].
type inputHistory struct {
	file  string
	lines []string
}

func openInputHistory(file string) *inputHistory {
	// A file that cannot be read means an empty history.
	text, _ := textfile.Read(file)
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	return &inputHistory{file, lines[max(0, len(lines)-maxHistoryLines):]}
}

func (h *inputHistory) Len() int { return len(h.lines) }

func (h *inputHistory) At(i int) string { return h.lines[len(h.lines)-1-i] }

// Add passes over a line that starts with a space, as shells do.
func (h *inputHistory) Add(line string) {
	if line == "" || line[0] == ' ' || h.Len() > 0 && h.At(0) == line {
		return
	}
	h.lines = append(h.lines[max(0, len(h.lines)-maxHistoryLines+1):], line)
}

// save writes the lines without their keys. It is called after a whole message, since a
// private key is not recognised line by line.
func (h *inputHistory) save() {
	// What follows /secret may be a key of an unknown kind.
	lines := slices.DeleteFunc(slices.Clone(h.lines), func(line string) bool { return strings.HasPrefix(strings.ToLower(line), "/secret ") })
	text := new(secret.Redactor).Redact(strings.Join(lines, "\n"))
	// A failure to save the history is not worth interrupting the chat.
	_ = os.WriteFile(h.file, []byte(text+"\n"), 0o600)
}

// completeCommand returns what Tab makes of a line: as much as the commands that start
// like it share, and those commands if there are several.
func completeCommand(line string, commands []string) (completed string, choices []string) {
	choices = slices.DeleteFunc(slices.Clone(commands), func(c string) bool { return !isCommand(line) || !strings.HasPrefix(c, line) })
	if len(choices) == 1 {
		return choices[0] + " ", nil
	} else if len(choices) == 0 {
		return line, nil
	}
	return sharedStart(choices), choices
}

// sharedStart returns the whole characters that all choices begin with.
func sharedStart(choices []string) string {
	start := choices[0]
	for slices.ContainsFunc(choices, func(c string) bool { return !strings.HasPrefix(c, start) }) {
		_, size := utf8.DecodeLastRuneInString(start)
		start = start[:len(start)-size]
	}
	return start
}

// enableEditing gives a terminal's prompt its history, and completion of commands and paths.
func (c *console) enableEditing(file string, commands []string) {
	c.editor.History = openInputHistory(file)
	c.editor.AutoCompleteCallback = func(line string, at int, key rune) (string, int, bool) {
		if key != '\t' || c.keys.pasting || at != len(line) {
			return "", 0, false
		}
		completed, choices := completeCommand(line, commands)
		if completed == line && choices == nil {
			completed, choices = completePath(line)
		}
		if completed == line && choices != nil {
			if more := len(choices) - maxChoices; more > 0 {
				choices = append(choices[:maxChoices], "and "+count(more, "other"))
			}
			// Writing through the editor redraws the prompt.
			_, _ = c.editor.Write([]byte(strings.Join(wrap(printable(strings.Join(choices, "  ")), widthOf(c.out)), "\n") + "\n"))
		}
		return completed, len(completed), true
	}
}
