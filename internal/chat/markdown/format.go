package markdown

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/chela-agent/chela/internal/chat"
)

// A Format is a service's markup and its limit on a message.
type Format struct {
	// Tags returns what opens and closes a span that holds text.
	Tags func(s Span, text string) (open, end string)
	// Escape makes text stay text. in holds the styles around it, outermost first: code
	// may need other escapes, and a quote a mark on each line.
	Escape func(text string, in []Style) string
	// Limit is the longest message, as Length measures it. A nil Length is [UTF16].
	Limit  int
	Length func(string) int
	// MarkupCounts says that the limit is on the markup, and not on what a reader sees.
	MarkupCounts bool
}

// Unstyled is the format of a service that has no markup. A limit of zero means 4,000.
func Unstyled(limit int) Format {
	return Format{
		Limit:  max(cmp.Or(limit, 4000), 100),
		Escape: func(text string, _ []Style) string { return text },
		Tags:   func(Span, string) (string, string) { return "", "" },
	}
}

// UTF16 measures text in UTF-16 units.
func UTF16(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Split is a [chat.Channel]'s Split. It cuts between paragraphs, lines or words where
// it can, and a style that crosses a cut continues after it. Only white space at a cut
// is dropped. A chunk's Plain is not escaped.
func (f Format) Split(source string) (chunks []chat.Chunk) {
	if f.Length == nil {
		f.Length = UTF16
	}
	room := f.Limit - f.Length(chat.RepeatNote)
	t := Parse(source)
	if strings.TrimSpace(t.Plain) == "" {
		// Markup such as an empty code fence renders as nothing, so the source is sent.
		t = Text{Plain: strings.ToValidUTF8(source, "\uFFFD")}
	}
	if f.MarkupCounts && slices.ContainsFunc(t.Spans, func(s Span) bool { return f.Length(s.Detail) > room/2 }) {
		t = Text{Plain: t.WithAddresses()} // A link's address cannot be split across chunks, but plain text can.
	}
	for start := 0; start < len(t.Plain); {
		var piece Text
		piece, start = f.next(t, start, room)
		if strings.TrimSpace(piece.Plain) == "" {
			continue
		}
		plain := piece.WithAddresses()
		if f.Length(plain) > room {
			plain = piece.Plain
		}
		chunks = append(chunks, chat.Chunk{Markup: f.Render(piece), Plain: plain})
	}
	return chunks
}

// next returns the longest piece from start that fits, and where the one after begins.
func (f Format) next(t Text, start, room int) (piece Text, end int) {
	for units := room; ; {
		end = t.cut(start, units)
		piece = t.slice(start, start+len(strings.TrimRight(t.Plain[start:end], " \n")))
		length := f.Length(piece.Plain)
		if f.MarkupCounts {
			length = f.Length(f.Render(piece))
		}
		if length <= room || units <= 1 {
			return piece, end
		}
		units = min(units-1, UTF16(piece.Plain)*room/length)
	}
}

// Render writes t in the markup.
func (f Format) Render(t Text) string {
	var out strings.Builder
	var open []Span
	var in []Style
	at := 0
	write := func(to int) {
		if to > at {
			out.WriteString(f.Escape(t.Plain[at:to], in))
		}
		at = to
	}
	advance := func(to int) {
		for len(open) > 0 && open[len(open)-1].End <= to {
			span := open[len(open)-1]
			write(span.End)
			_, end := f.Tags(span, t.Plain[span.Start:span.End])
			out.WriteString(end)
			open, in = open[:len(open)-1], in[:len(in)-1]
		}
		write(to)
	}
	for _, span := range t.Spans {
		advance(span.Start)
		start, _ := f.Tags(span, t.Plain[span.Start:span.End])
		out.WriteString(start)
		open, in = append(open, span), append(in, span.Style)
	}
	advance(len(t.Plain))
	return out.String()
}

// WithAddresses returns t without styles, and with each link's address after its label.
func (t Text) WithAddresses() string {
	return Format{
		Tags: func(s Span, _ string) (string, string) {
			if s.Style == Link {
				return "", " (" + s.Detail + ")"
			}
			return "", ""
		},
		Escape: func(text string, _ []Style) string { return text },
	}.Render(t)
}
