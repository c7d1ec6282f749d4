package cli

import (
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// styleCode matches the escape sequences of the styles.
var styleCode = lazy.Regexp(`\x1b\[[\d;]*m`)

const resetStyle = "\x1b[0m"

// widthOf returns the columns of the terminal that w writes to, or 80.
func widthOf(w any) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return max(width, 20)
		}
	}
	return 80
}

func unstyled(text string) string { return styleCode().ReplaceAllString(text, "") }

// columns measures styled text as a terminal shows it.
func columns(text string) int { return uniseg.StringWidth(unstyled(text)) }

// cutColumns splits styled text after as many whole characters as fit in width, but at least one.
func cutColumns(text string, width int) (head, rest string) {
	used := 0
	for rest = text; rest != ""; {
		if rest[0] == '\x1b' {
			_, rest, _ = strings.Cut(rest, "m")
			continue
		}
		_, after, size, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		if used > 0 && used+size > width {
			break
		}
		used, rest = used+size, after
	}
	return text[:len(text)-len(rest)], rest
}

// oneLine makes any text a printable line of at most width columns.
func oneLine(text string, width int) string {
	text = strings.Join(strings.Fields(printable(text)), " ")
	if columns(text) <= width {
		return text
	}
	head, _ := cutColumns(text, width-1)
	return head + "…"
}

// wrap breaks styled text into lines, between words where it can. Each line opens and closes its own styles.
func wrap(text string, width int) (lines []string) {
	for paragraph := range strings.SplitSeq(text, "\n") {
		for {
			head, rest := cutColumns(paragraph, width)
			if space := strings.LastIndexByte(head, ' '); rest != "" && rest[0] != ' ' && space > 0 {
				head, rest = head[:space], paragraph[space:]
			}
			lines, paragraph = append(lines, head), strings.TrimLeft(rest, " ")
			if paragraph == "" {
				break
			}
		}
	}
	var open string
	for i, line := range lines {
		codes := strings.Join(styleCode().FindAllString(line, -1), "")
		if open+codes != "" {
			lines[i] = open + line + resetStyle
		}
		// No more styles than these can be open at once.
		if open += codes; len(open) > 100 {
			open = open[len(open)-100:]
			open = open[strings.IndexByte(open, '\x1b'):]
		}
	}
	return lines
}

// A flow wraps a line whose words arrive bit by bit. A word that no line can hold, such as an
// address, is left whole for the terminal to wrap.
type flow struct {
	column int
	// hang begins each further line, and spaces wait for the next word.
	hang, spaces string
}

func (f *flow) add(text string, width int) string {
	if width == 0 {
		return text
	}
	var out strings.Builder
	for i, word := range strings.Split(text, " ") {
		if i > 0 {
			f.spaces += " "
		}
		size, indent := columns(word), columns(f.hang)
		if size > 0 {
			if f.spaces != "" && f.column > indent && f.column+len(f.spaces)+size > width && indent+size <= width {
				out.WriteString("\n" + f.hang)
				f.column, f.spaces = indent, ""
			}
			out.WriteString(f.spaces)
			f.column, f.spaces = (f.column+len(f.spaces)+size-1)%width+1, ""
		}
		out.WriteString(word)
	}
	return out.String()
}
