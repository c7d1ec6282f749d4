package cli

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// ruleWidth is the longest line that sets a block off.
const ruleWidth = 40

// keywords are those of the common languages together. A word of another language that is
// coloured by mistake does no harm.
const keywords = " and as async await break case catch class const continue def default defer do done elif else enum esac except export extends " +
	"false False fi finally fn for from func function go if impl import in interface lambda let match mod mut new nil None not null or package private " +
	"pub public raise range return select self static struct switch then this throw trait true True try type use var void while with yield " +
	"SELECT FROM WHERE JOIN ON GROUP ORDER BY INSERT INTO VALUES UPDATE SET DELETE CREATE TABLE AND OR NOT NULL AS LIMIT "

// commentMarks has, for each way to begin a comment, the languages that use it.
var commentMarks = [][2]string{
	{"//", "c cpp c++ cs csharp dart go java javascript js json json5 jsonc jsx kotlin kt php rs rust scala swift ts tsx typescript zig"},
	{"#", "bash dockerfile ini make makefile perl powershell py python r rb ruby sh shell toml yaml yml zsh"},
	{"--", "haskell lua sql"},
}

var codeToken = lazy.Regexp(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|\d[\w.]*|[\pL_][\pL\w]*|(?s:.))`)

// A highlighter colours the comments, strings, numbers and keywords of a block of code, line by line.
type highlighter struct {
	language, comment string
	// closer ends the comment or string that goes on from an earlier line, which has the style within.
	closer string
	within [2]string
}

func newHighlighter(language string) highlighter {
	h := highlighter{language: strings.ToLower(language)}
	for _, mark := range commentMarks {
		if slices.Contains(strings.Fields(mark[1]), h.language) {
			h.comment = mark[0]
		}
	}
	return h
}

func (h *highlighter) line(text string) string {
	switch {
	case h.language == "diff" || h.language == "patch":
		return styled(diffStyle(text), text)
	case h.comment == "" || len(text) > 2000:
		return text
	}
	var out strings.Builder
	for spaced := true; text != ""; {
		token, style := codeToken().FindString(text), [2]string{}
		switch {
		case h.closer != "":
			token, style = h.long(text, 0), h.within
		case h.comment == "//" && strings.HasPrefix(text, "/*"):
			h.closer, h.within = "*/", dim
			token, style = h.long(text, 2), dim
		case strings.HasPrefix(text, `"""`):
			h.closer, h.within = `"""`, green
			token, style = h.long(text, 3), green
		case spaced && strings.HasPrefix(text, h.comment):
			token, style = text, dim
		case len(token) > 1 && strings.ContainsRune("\"'`", rune(token[0])):
			style = green
		case token[0] >= '0' && token[0] <= '9':
			style = yellow
		case len(token) > 1 && strings.Contains(keywords, " "+token+" "):
			style = magenta
		}
		out.WriteString(styled(style, token))
		text, spaced = text[len(token):], token == " " || token == "\t" || token == ";"
	}
	return out.String()
}

// long returns text up to the closer, which is looked for from an offset on, or else all of it.
func (h *highlighter) long(text string, from int) string {
	if i := strings.Index(text[from:], h.closer); i >= 0 {
		text, h.closer = text[:from+i+len(h.closer)], ""
	}
	return text
}

func diffStyle(line string) [2]string {
	switch {
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	case strings.HasPrefix(line, "@"):
		return dim
	}
	return [2]string{}
}

// rule draws a line, with a label in it if there is one.
func rule(label string, width int) string {
	if width == 0 || width > ruleWidth {
		width = ruleWidth
	}
	if label != "" {
		label = "── " + oneLine(label, width-6) + " "
	}
	return styled(dim, label+strings.Repeat("─", max(0, width-columns(label))))
}
