// Package markdown turns a model's Markdown into styled text that can be cut
// anywhere and written in any service's markup.
package markdown

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// Text is what a reader sees, with styles laid over it.
type Text struct {
	Plain string
	// Spans nest properly and are ordered by their start, outer ones first.
	Spans []Span
}

// A Span styles the bytes from Start up to End.
type Span struct {
	Start, End int
	Style      Style
	// Detail is a link's address or a code block's language.
	Detail string
}

// A Style is a way to show text.
type Style int

// The styles that chat services have in common.
const (
	Bold Style = iota
	Italic
	Strike
	Code
	CodeBlock
	Link
	Quote
)

// maxSpans is how many styled stretches Telegram shows in one message.
const maxSpans = 100

const maxEmojiBytes = 64

// cut returns the end of a piece from start of at most limit UTF-16 units.
func (t Text) cut(start, limit int) int {
	window := t.Plain[start:]
	units := 0
	for i, r := range window {
		units += utf16.RuneLen(r)
		if units > limit && i > 0 {
			window = window[:i]
			break
		}
	}
	if spans := t.slice(start, start+len(window)).Spans; len(spans) > maxSpans && spans[maxSpans].Start > 0 {
		window = window[:spans[maxSpans].Start]
	}
	if start+len(window) == len(t.Plain) {
		return len(t.Plain)
	}
	for _, gap := range []string{"\n\n", "\n", " "} {
		if at := strings.LastIndex(window, gap); at > len(window)/2 {
			return start + at + len(gap)
		}
	}
	// Keep an emoji's joined parts together.
	for least := max(8, len(window)-maxEmojiBytes); len(window) > least && joins(window, t.Plain[start+len(window):]); {
		window = textfile.Head(window, len(window)-1)
	}
	return start + len(window)
}

func joins(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return last == '\u200d' || next == '\u200d' || next == '\ufe0f' || next >= 0x1f3fb && next <= 0x1f3ff
}

func (t Text) slice(start, end int) Text {
	piece := Text{Plain: t.Plain[start:end]}
	for _, s := range t.Spans {
		if s.Start >= end {
			break
		}
		s.Start, s.End = max(s.Start, start)-start, min(s.End, end)-start
		if s.Start < s.End {
			piece.Spans = append(piece.Spans, s)
		}
	}
	return piece
}
