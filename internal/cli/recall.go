package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
)

const maxRecalled = 500

// recall is the lines that were typed in chats, kept in a file. It is a [term.History].
type recall struct {
	file  string
	lines []string
}

func openRecall(file string) *recall {
	text, _ := textfile.Read(file) // without it there is just nothing to recall
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	return &recall{file, lines[max(0, len(lines)-maxRecalled):]}
}

func (r *recall) Len() int { return len(r.lines) }

func (r *recall) At(i int) string { return r.lines[len(r.lines)-1-i] }

// Add passes over a line that starts with a space, as shells do.
func (r *recall) Add(line string) {
	if line == "" || line[0] == ' ' || r.Len() > 0 && r.At(0) == line {
		return
	}
	r.lines = append(r.lines[max(0, len(r.lines)-maxRecalled+1):], line)
	_ = os.WriteFile(r.file, []byte(strings.Join(r.lines, "\n")+"\n"), 0o600) // a convenience, not worth an interruption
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
	for completed = choices[0]; slices.ContainsFunc(choices, func(c string) bool { return !strings.HasPrefix(c, completed) }); {
		completed = completed[:len(completed)-1]
	}
	return completed, choices
}

// assist gives a terminal's prompt its history, and completion of commands.
func (c *console) assist(file string, commands []string) {
	c.editor.History = openRecall(file)
	c.editor.AutoCompleteCallback = func(line string, at int, key rune) (string, int, bool) {
		if key != '\t' || c.keys.pasting || at != len(line) {
			return "", 0, false
		}
		completed, choices := completeCommand(line, commands)
		if completed == line && choices != nil {
			_, _ = c.editor.Write([]byte(strings.Join(choices, "  ") + "\n")) // which redraws the prompt
		}
		return completed, len(completed), true
	}
}
