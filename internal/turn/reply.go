package turn

import (
	"strings"
)

// The words by which a model says that it has nothing to say.
const (
	NoReply     = "NO_REPLY"
	HeartbeatOK = "HEARTBEAT_OK"
)

// MediaToken opens a line of a reply that names a file to send.
const MediaToken = "MEDIA:"

// Spoken returns what a chat gets of a reply: nothing if it opens or closes with
// [NoReply], or is just [HeartbeatOK].
func Spoken(reply string) string {
	reply, _ = CutQuoteTag(reply)
	if _, silent := CutToken(reply, NoReply); silent {
		return ""
	}
	if rest, ok := CutToken(reply, HeartbeatOK); ok {
		return rest
	}
	return reply
}

// QuoteTag begins OpenClaw's tags [[reply_to_current]] and [[reply_to:ID]].
const QuoteTag = "[[reply_to"

// CutQuoteTag removes the tag with which a reply opens if it is to quote its message.
func CutQuoteTag(reply string) (rest string, found bool) {
	tag, rest, closed := strings.Cut(reply, "]]")
	if !closed || len(tag) > 100 || !strings.HasPrefix(strings.ReplaceAll(strings.TrimSpace(tag), " ", ""), QuoteTag) {
		return reply, false
	}
	return strings.TrimSpace(rest), true
}

// CutToken removes a token that is the first or last word of a text, in whatever
// markup, and reports whether it was.
func CutToken(text, token string) (rest string, found bool) {
	words := strings.Fields(text)
	is := func(word string) bool { return strings.Trim(word, "*_`.!:,") == token }
	text = strings.TrimSpace(text)
	switch {
	case len(words) > 0 && is(words[0]):
		return strings.TrimSpace(strings.TrimPrefix(text, words[0])), true
	case len(words) > 0 && is(words[len(words)-1]):
		return strings.TrimSpace(strings.TrimSuffix(text, words[len(words)-1])), true
	}
	return text, false
}
