package signal

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// Signal has no markup, but ranges beside the text. A chunk holds them as characters that Unicode
// keeps for a program's own use: one for each style, and one that ends the innermost.
const firstMark, endMark = '\uFDD0', '\uFDEF'

func styleName(style markdown.Style) string {
	switch style {
	case markdown.Bold:
		return "BOLD"
	case markdown.Italic, markdown.Quote:
		return "ITALIC"
	case markdown.Strike:
		return "STRIKETHROUGH"
	}
	return "MONOSPACE"
}

func withoutMarks(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= firstMark && r <= endMark {
			return '\uFFFD'
		}
		return r
	}, text)
}

// Split implements [chat.Channel].
func (b *Bot) Split(source string) []chat.Chunk {
	return markdown.Format{
		Limit: b.options.ChunkLimit, MarkupCounts: true,
		Escape: func(text string, _ []markdown.Style) string { return withoutMarks(text) },
		Tags: func(s markdown.Span, text string) (open, end string) {
			switch {
			case s.Style != markdown.Link:
				return string(firstMark + rune(s.Style)), string(endMark)
			case text == s.Detail:
				return "", ""
			}
			return "", " (" + withoutMarks(s.Detail) + ")"
		},
	}.Split(source)
}

// unfold returns a chunk's text, and its styles as signal-cli takes them.
func unfold(markup string) (text string, styles []string) {
	var plain strings.Builder
	var open []markdown.Span
	units := 0
	for _, r := range markup {
		switch {
		case r < firstMark || r > endMark:
			plain.WriteRune(r)
			units += utf16.RuneLen(r)
		case r != endMark:
			open = append(open, markdown.Span{Start: units, Style: markdown.Style(r - firstMark)})
		case len(open) > 0:
			span := open[len(open)-1]
			open = open[:len(open)-1]
			styles = append(styles, fmt.Sprintf("%d:%d:%s", span.Start, units-span.Start, styleName(span.Style)))
		}
	}
	return plain.String(), styles
}
