package mattermost

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// gap is a space of no width.
const gap = "\u200b"

// Split implements [chat.Channel].
func (b *Bot) Split(source string) []chat.Chunk {
	return markdown.Format{Tags: tags, Escape: escape, Gap: gap, QuoteMark: "> ", Limit: b.chunkLimit, MarkupCounts: true}.Split(source)
}

var (
	languageName = lazy.Regexp(`^[\w+#-]+$`)
	// marksPattern matches what Mattermost takes for markup, and addresses, in which it takes none.
	marksPattern = lazy.Regexp("(?m)https?://[^\\s<\\[\\]`*]+|[\\\\*_~`|\\[\\]]|^ *(?:[>#+-]|\\d+[.)])")
	// unescapable matches the start of what no backslash undoes: a mention, an entity, an
	// emoji's name, and the line below a heading.
	unescapable = lazy.Regexp(`(?m)https?://\S+|(?:^|[^\pL\pN])@[\pL\pN]|&[#\w]+;|\B:[\w+-]+:\B|^=`)
)

// fence returns backticks enough to hold a text.
func fence(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += ticks
	}
	return ticks
}

func tags(s markdown.Span, text string) (open, end string) {
	switch s.Style {
	case markdown.Link:
		if text == s.Detail {
			return "", ""
		}
		return "[", "](" + strings.NewReplacer("(", "%28", ")", "%29", "<", "%3C", ">", "%3E", " ", "%20", `\`, "%5C").Replace(s.Detail) + ")"
	case markdown.CodeBlock:
		open = fence(text, 3)
		if languageName().MatchString(s.Detail) {
			return open + s.Detail + "\n", "\n" + open
		}
		return open + "\n", "\n" + open
	case markdown.Quote:
		return "> ", ""
	case markdown.Code:
		if ticks := fence(text, 1); len(ticks) > 1 {
			return ticks + " ", " " + ticks
		}
		return "`", "`"
	}
	mark := map[markdown.Style]string{markdown.Bold: "**", markdown.Italic: "*", markdown.Strike: "~~"}[s.Style]
	if wordy().MatchString(text) {
		return mark, mark
	}
	// A mark between punctuation and a letter is none. Gaps on both sides make it one anywhere.
	return gap + mark + gap, gap + mark + gap
}

var wordy = lazy.Regexp(`(?s)^[\pL\pN](.*[\pL\pN])?$`)

func escape(text string, in []markdown.Style) string {
	if slices.Contains(in, markdown.Code) || slices.Contains(in, markdown.CodeBlock) {
		return text
	}
	text = unescapable().ReplaceAllStringFunc(text, func(found string) string {
		switch {
		case strings.HasPrefix(found, "http"):
			return found
		case found == "=":
			return gap + found
		case strings.Contains(found, "@"):
			return strings.ReplaceAll(found, "@", "@"+gap)
		}
		return found[:1] + gap + found[1:]
	})
	return marksPattern().ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "http") {
			return found
		}
		return found[:len(found)-1] + `\` + found[len(found)-1:]
	})
}
