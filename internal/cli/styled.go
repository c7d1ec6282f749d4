package cli

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/turn"
)

// inColour reports whether what is written to w may be styled.
func inColour(w any) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// The styles, each with what ends it.
var (
	bold      = [2]string{"\x1b[1m", "\x1b[22m"}
	dim       = [2]string{"\x1b[2m", "\x1b[22m"}
	italic    = [2]string{"\x1b[3m", "\x1b[23m"}
	underline = [2]string{"\x1b[4m", "\x1b[24m"}
	struck    = [2]string{"\x1b[9m", "\x1b[29m"}
	red       = [2]string{"\x1b[31m", "\x1b[39m"}
	green     = [2]string{"\x1b[32m", "\x1b[39m"}
	yellow    = [2]string{"\x1b[33m", "\x1b[39m"}
	magenta   = [2]string{"\x1b[35m", "\x1b[39m"}
	cyan      = [2]string{"\x1b[36m", "\x1b[39m"}
)

func styled(style [2]string, text string) string { return style[0] + text + style[1] }

// A styler turns Markdown into styled text as it arrives. It never takes output back, so
// it holds a word, or an unfinished span, until it knows how that ends.
type styler struct {
	held string
	// midLine says that the line's start has been shown, and line is the style of its rest.
	midLine bool
	line    [2]string
	// fence is what has opened the block of code that the text is in.
	fence string
	code  highlighter
	// table has the rows so far, which wait for the last.
	table []string
	// width is the terminal's. If it is zero, prose is not wrapped.
	width int
	flow  flow
}

var (
	mediaLine  = lazy.Regexp(`(?m)^ *` + turn.MediaToken + ` *`)
	formulaEnd = lazy.Regexp(`(?m)(?:\$\$|\\\]).*\n|^\n`)
	// openMarkup matches a formula or a tag that may yet be closed, and a path that may go on.
	openMarkup   = lazy.Regexp(`\$(?:[^\d]|[\d.]+ ?(?:[-+=^\\]|$))|\\[(\[]|<a |<(?:[bius]|em|strong|del|code|kbd|su[bp]|summary|mark)>|[:%]\\|\\\\`)
	closedMarkup = lazy.Regexp(`\$\$[^$]+\$\$|\$[^$]*[^$ ]\$|\\\(.*?\\\)|\\\[.*?\\\]|<[a-z][^<>]*>[^<>]*</[a-z]+>`)
)

// maxHeld is how long a mark may go unclosed before it counts as text.
const maxHeld = 300

func (s *styler) next(text string) string {
	var out strings.Builder
	for s.held += text; ; {
		line, rest, complete := strings.Cut(s.held, "\n")
		if start := strings.TrimSpace(line); !s.midLine && s.fence == "" {
			if row := strings.HasPrefix(start, "|"); !complete && (row || start == "") {
				return out.String()
			} else if row {
				s.table, s.held = append(s.table, line), rest
				continue
			}
			out.WriteString(s.endTable())
		}
		if mark := strings.TrimSpace(line); !s.midLine && s.fence == "" && (mark == "$$" || mark == `\[`) {
			// A formula is held until it ends, or its paragraph does.
			end := formulaEnd().FindStringIndex(rest)
			if end == nil {
				return out.String()
			}
			line, rest = s.held[:len(line)+end[1]], rest[end[1]:]
		}
		shown, held := s.show(line, complete)
		out.WriteString(shown)
		if !complete {
			s.held = held
			return out.String()
		}
		out.WriteByte('\n')
		s.held, s.midLine = rest, false
	}
}

// end returns what is still held after the last line: a table, or a formula that nothing has closed.
func (s *styler) end() string {
	held := s.held
	s.held = ""
	return s.endTable() + held
}

func (s *styler) endTable() string {
	rows := s.table
	s.table = nil
	return drawTable(rows, cmp.Or(s.width, 80))
}

// rendered returns a whole reply as w shows it, with the files that it names as plain paths.
func rendered(w any, text string) string {
	text = mediaLine().ReplaceAllString(printable(strings.TrimSpace(text)), "File: ") + "\n"
	if !inColour(w) {
		return text
	}
	s := styler{width: widthOf(w)}
	text = s.next(text)
	return text + s.end()
}

func (s *styler) show(line string, complete bool) (shown, held string) {
	if !s.midLine {
		rest := strings.TrimLeft(line, " \t")
		mark, after, spaced := strings.Cut(rest, " ")
		indent, fenced := line[:len(line)-len(rest)], strings.HasPrefix(rest, "```") || strings.HasPrefix(rest, "~~~")
		undecided := (mark == ">" || mark == "-" || mark == "*") && (after == "" || after[0] == '[' && !strings.Contains(after, "] "))
		if line == "" || !complete && (!spaced || fenced || undecided || s.fence != "") {
			return "", line
		}
		s.midLine, s.line = true, [2]string{}
		switch {
		case fenced && s.fence == "":
			s.fence = rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
			language, _, _ := strings.Cut(strings.TrimSpace(rest[len(s.fence):]), " ")
			s.code = newHighlighter(language)
			return rule(strings.TrimSpace(rest[len(s.fence):]), s.width), ""
		case fenced && strings.HasPrefix(rest, s.fence) && strings.Trim(rest, "`~ ") == "":
			s.fence = ""
			return rule("", s.width), ""
		case s.fence != "":
			// Code gets no margin and no breaks, so that it can be copied.
			return s.code.line(line), ""
		case rest == "---" || rest == "***" || rest == "___":
			return rule("", s.width), ""
		case !spaced:
		case len(mark) <= 4 && strings.TrimLeft(mark, "0123456789") == "." && mark != ".":
			shown, line = indent+mark+" ", after
		case strings.Trim(mark, "#") == "":
			shown, line, s.line = indent, after, bold
		case mark == "-" || mark == "*":
			shown, line = indent+"• ", markdown.Task(after)
		case mark == ">":
			shown, line = indent+styled(dim, "│ "), markdown.Alert(after)
		}
		s.flow = flow{column: columns(shown), hang: strings.Repeat(" ", columns(shown))}
		if mark == ">" {
			s.flow.hang = shown
		}
	}
	end := len(line)
	if !complete {
		end = completePrefix(line)
	}
	if end > 0 {
		shown += s.flow.add(styled(s.line, inline(line[:end])), s.width)
	}
	return shown, line[end:]
}

// completePrefix returns how much of an unfinished line is whole words with no open span.
func completePrefix(line string) (end int) {
	for i := range line {
		if line[i] != ' ' {
			continue
		}
		text := line[:i+1]
		outside := strings.Split(text, "`")
		var prose string
		for j := 0; j < len(outside); j += 2 {
			prose += outside[j] + "x"
		}
		pending := i <= maxHeld && openMarkup().MatchString(closedMarkup().ReplaceAllString(prose[:len(prose)-1], "x"))
		open := pending || strings.Count(prose, "[") > strings.Count(prose, "]") || len(outside)%2 == 0
		for _, mark := range []string{"**", "~~", "__", "*"} {
			prose = strings.ReplaceAll(prose, " "+mark+" ", " ")
			open, prose = open || strings.Count(prose, mark)%2 == 1, strings.ReplaceAll(prose, mark, "")
		}
		open = open || strings.Count(" "+prose, " _") > strings.Count(prose, "_ ")+strings.Count(prose, "_.")+strings.Count(prose, "_,")
		if !open || i > maxHeld {
			end = i + 1
		}
	}
	return end
}

// inline styles a part of a line.
func inline(text string) string {
	styles := map[markdown.Style][2]string{markdown.Bold: bold, markdown.Italic: italic, markdown.Strike: struck, markdown.Code: cyan}
	return markdown.Format{
		// An HTML entity may have spelled a control character.
		Escape: func(text string, _ []markdown.Style) string { return printable(text) },
		Tags: func(span markdown.Span, label string) (string, string) {
			if span.Style == markdown.Link && label != span.Detail {
				return underline[0], underline[1] + " (" + printable(span.Detail) + ")"
			}
			return styles[span.Style][0], styles[span.Style][1]
		},
	}.Render(markdown.ParseInline(text))
}
