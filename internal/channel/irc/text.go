package irc

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

const (
	// textBytes leaves room in a line of 512 bytes for the longest source and target, which the
	// server adds as it passes a message on. It would cut what is over.
	textBytes       = 310
	maxChannelBytes = 64
	maxHandleBytes  = 256
	// chunkLines is what fits a burst with the commands around it.
	chunkLines = 5
)

// Split implements [chat.Channel]. A chunk is a few lines of plain text, each a message of its own.
func (*Bot) Split(source string) (chunks []chat.Chunk) {
	lines := wrap(markdown.Parse(source).WithAddresses())
	if len(lines) == 0 {
		// Markup such as an empty code fence renders as nothing, so the source is sent.
		lines = wrap(source)
	}
	for some := range slices.Chunk(lines, chunkLines) {
		text := strings.Join(some, "\n")
		chunks = append(chunks, chat.Chunk{Markup: text, Plain: text})
	}
	return chunks
}

// wrap returns the lines of a text as IRC can carry them. A control character would end a line,
// colour it, or make it a request to the reader's client.
func wrap(text string) (lines []string) {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\r', r == '\n':
			return '\n'
		case unicode.IsControl(r):
			return '\uFFFD'
		}
		return r
	}, strings.ReplaceAll(text, "\t", "    "))
	for rest := range strings.SplitSeq(text, "\n") {
		for rest = strings.TrimRight(rest, " "); rest != ""; {
			end := lineEnd(rest)
			if piece := strings.TrimRight(rest[:end], " "); piece != "" {
				lines = append(lines, piece)
			}
			rest = rest[end:]
		}
	}
	return lines
}

// lineEnd returns where a text's first line ends: after a word, or else after a whole character as a reader sees it.
func lineEnd(text string) int {
	if len(text) <= textBytes {
		return len(text)
	}
	if space := strings.LastIndexByte(text[:textBytes], ' '); space > 0 {
		return space + 1
	}
	window := textfile.Head(text, textBytes)
	last := 0
	for characters := uniseg.NewGraphemes(window); characters.Next(); {
		last, _ = characters.Positions()
	}
	if last == 0 {
		return len(window)
	}
	return last
}

var formatting = lazy.Regexp(`\x03(\d\d?(,\d\d?)?)?|\x04([[:xdigit:]]{6}(,[[:xdigit:]]{6})?)?|[\x00-\x08\x0a-\x1f]`)

// content reads a message without its colours. A request to the client, such as for its version, is empty.
func content(nick, text string) (body chat.Body) {
	if request, ok := strings.CutPrefix(text, "\x01"); ok {
		kind, rest, _ := strings.Cut(request, " ")
		if kind == "DCC" && strings.HasPrefix(rest, "SEND ") {
			body.Miss("a file by DCC")
		}
		if kind != "ACTION" {
			return body
		}
		text = "* " + nick + " " + rest
	}
	if text = formatting().ReplaceAllString(decoded(text), ""); strings.TrimSpace(text) != "" {
		body.Say(text)
	}
	return body
}

var nickLike = lazy.Regexp(`[\pL\pN\[\]\\{}|^_` + "`" + `-]+`)

// addressed reports whether a text has one of the bot's nicks, and drops that from its start. A
// space before a command goes too, since it is a way to keep a client from running the command.
func addressed(text string, nicks ...string) (string, bool) {
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "/") {
		text = trimmed
	}
	for _, at := range nickLike().FindAllStringIndex(text, -1) {
		if !slices.ContainsFunc(nicks, func(nick string) bool { return lower(nick) == lower(text[at[0]:at[1]]) }) {
			continue
		}
		if strings.Trim(text[:at[0]], "@ ") == "" {
			text = strings.TrimLeft(text[at[1]:], ",: ")
		}
		return text, true
	}
	return text, false
}
