package whatsapp

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// selfChatPrefix tells Chela's messages from the owner's, where both come from one number.
const selfChatPrefix = "[Chela]"

// Split implements [chat.Channel].
func (d *Device) Split(source string) []chat.Chunk {
	prefix := d.config.ResponsePrefix
	// "auto" is OpenClaw's word for the assistant's name.
	if prefix == "auto" || prefix == "" && d.config.selfChat() {
		prefix = selfChatPrefix
	}
	chunks := markdown.Format{
		Tags: tags, Escape: escape, Limit: d.config.TextChunkLimit - len(prefix) - 1, MarkupCounts: true, Gap: "\u200b", WholeWords: true, QuoteMark: "> ",
		Marks: map[markdown.Style]string{markdown.Bold: "*", markdown.Italic: "_", markdown.Strike: "~", markdown.Code: "`"},
	}.Split(source)
	for i, chunk := range chunks {
		separator := " "
		if startsBlock().MatchString(chunk.Markup) {
			separator = "\n"
		}
		chunks[i].Markup, chunks[i].Plain = chat.Join(separator, prefix, chunk.Markup), chat.Join(separator, prefix, chunk.Plain)
	}
	return chunks
}

var (
	startsBlock = lazy.Regexp("^(```|> |• |\\d+\\. )")
	// marks matches each mark, and addresses, in which none counts.
	marks      = lazy.Regexp("https?://\\S+|[*~_`]")
	lineBreaks = lazy.Regexp(`\n+`)
)

func markOf(style markdown.Style) string {
	switch style {
	case markdown.Bold:
		return "*"
	case markdown.Italic:
		return "_"
	case markdown.Strike:
		return "~"
	default:
		return ""
	}
}

func tags(s markdown.Span, text string) (open, end string) {
	switch s.Style {
	case markdown.Link:
		return "", strings.TrimPrefix(chat.Link(text, s.Detail), text)
	case markdown.CodeBlock:
		return "```", "```"
	case markdown.Quote:
		return "> ", ""
	case markdown.Code:
		return "`", "`"
	default:
		return markOf(s.Style), markOf(s.Style)
	}
}

// escape puts an invisible character before each mark that could open a style, as WhatsApp has no escapes.
func escape(text string, in []markdown.Style) string {
	if slices.Contains(in, markdown.Code) || slices.Contains(in, markdown.CodeBlock) {
		return strings.ReplaceAll(text, "``", "`\u200b`\u200b")
	}
	var escaped strings.Builder
	written := 0
	for _, found := range marks().FindAllStringIndex(text, -1) {
		if at := found[0]; found[1] == at+1 && couldOpen(text, at) {
			escaped.WriteString(text[written:at] + "\u00ad")
			written = at
		}
	}
	text = escaped.String() + text[written:]
	var open, end string
	for _, style := range in {
		open, end = open+markOf(style), markOf(style)+end
	}
	// A style ends with its line, so each line has it anew.
	return lineBreaks().ReplaceAllString(text, end+"${0}"+open)
}

// couldOpen reports whether the mark at an index is at the start of a word.
func couldOpen(text string, at int) bool {
	inWord := at > 0 && text[at-1] <= unicode.MaxASCII && unicode.In(rune(text[at-1]), unicode.Letter, unicode.Digit)
	return !inWord && !strings.HasPrefix(text[at+1:], " ")
}
