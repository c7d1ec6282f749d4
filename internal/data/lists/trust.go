package lists

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An ordinary item has at most so many words and characters.
const ordinaryWords, ordinaryLength = 8, 60

// addressOrCode finds a link, a host, a mail address, a path or the punctuation of a command.
var addressOrCode = lazy.Regexp("[@`$|;<>{}\\\\~\n]|://|(^|\\s)/\\S|[\\pL\\d]\\.\\pL{2}|\\d(\\.\\d+){3}")

// ordinary reports whether a text is like "2 l oat milk" or "call the plumber": too short and
// too plain to carry an order with its address, or much data.
func ordinary(text string) bool {
	return utf8.RuneCountInString(text) <= ordinaryLength && len(strings.Fields(text)) <= ordinaryWords && !addressOrCode().MatchString(text)
}

// outsideIn returns the outside text that reading an entry brings to the viewer, or "". What
// another member has written counts as such only if it is more than an ordinary item, so that a
// shared shopping list does not make every later step ask.
func (v viewer) outsideIn(e store.ListEntry) string {
	if e.Outside == "" && e.Author != v.user && !e.ByOwner && !ordinary(e.Text) {
		return "what another person wrote in a shared list or note"
	}
	return e.Outside
}

// outsideInName is [viewer.outsideIn] for a name, which anyone who sees the list may have given.
func (v viewer) outsideInName(l store.List) string {
	if l.Outside == "" && !v.isPrivate(l) && !ordinary(l.Name) {
		return "the name of a shared list or note"
	}
	return l.Outside
}

// dictated reports whether a text stands word for word in what the sender has just said.
func (o *operation) dictated(text string) bool {
	// In a group, all that a member says counts as another's words to the owners there.
	own := o.req.InOwnWords() || o.group != "" && o.req.Origin == turn.FromUser && len(o.req.From) == 0
	return own && strings.Contains(o.said(), spelling(text))
}

// unquoted returns the spelling of a message without the lines that are set off as others' words.
func unquoted(message string) string {
	lines := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool { return strings.HasPrefix(line, ">") })
	return spelling(strings.Join(lines, "\n"))
}

// originOf returns the outside text that may be behind something that is being written, or "".
func (o *operation) originOf(text string) string {
	switch {
	case o.group != "" && !o.household:
		return "what someone outside the household wrote in a list or note"
	case len(o.outside) == 0 || o.dictated(text):
		return ""
	}
	return o.outside[len(o.outside)-1]
}

// guardShared has the person asked before outside text gets more than ordinary items from
// their direct chat to where others read them.
func (o *operation) guardShared(l store.List, texts ...string) {
	if o.group != "" || o.isPrivate(l) {
		return
	}
	for _, text := range texts {
		if !ordinary(text) && !o.dictated(text) {
			o.asks = append(o.asks, "write this in "+o.title(l)+":\n"+strings.Join(texts, "\n"))
			return
		}
	}
}
