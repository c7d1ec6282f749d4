package sessions

import (
	"context"
	"math"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Hit is a message that has the text that was searched for.
type Hit struct {
	Session turn.SessionKey `json:"session"`
	Entry   store.EntryID   `json:"entry"`
	Role    llm.Role        `json:"role"`
	Time    time.Time       `json:"time"`
	Excerpt string          `json:"excerpt"`
	// The excerpt begins with Lead, and goes on with Match, which is what was found.
	Lead         string `json:"lead"`
	Match        string `json:"match"`
	Conversation string `json:"conversationId"`
}

// Search finds text from the start of a word on, in any letter case, newest first, also
// from before resets and compactions. If there are enough hits that also end with a word,
// it returns only those. An empty session or user means any.
func (k *Keeper) Search(ctx context.Context, text string, session turn.SessionKey, user string, limit int) (hits []Hit, err error) {
	text = strings.TrimSpace(strings.ToValidUTF8(text, ""))
	if text == "" || len(text) > 1000 {
		return nil, turn.Notice("Give some text to search for, of up to 1,000 bytes.")
	}
	for more := session == ""; more && ctx.Err() == nil; {
		if more, err = k.DB.IndexWords(func(e store.Entry) []string { return words(searchableText(e)) }); err != nil {
			return nil, err
		}
	}
	pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(text))
	filter := store.EntryFilter{Session: session, User: user, Words: words(text), Before: math.MaxInt64, Limit: limit}
	hits, err = k.collect(ctx, pattern, filter)
	if len(hits) == limit || err != nil {
		return hits, err
	}
	filter.Unfinished = true
	return k.collect(ctx, pattern, filter)
}

// collect returns up to filter.Limit hits.
func (k *Keeper) collect(ctx context.Context, pattern *regexp.Regexp, filter store.EntryFilter) (hits []Hit, err error) {
	for limit := filter.Limit; ctx.Err() == nil; filter.Limit = 500 {
		page, err := k.DB.FindEntries(filter)
		for _, e := range page {
			filter.Before = e.ID
			text := searchableText(e.Entry)
			if start, end := find(pattern, text, filter.Unfinished); start >= 0 {
				lead, match, rest := excerpt(text, start, end)
				hits = append(hits, Hit{e.Session, e.ID, e.Message.Role, e.Time, lead + match + rest, lead, match, e.Conversation})
				if len(hits) == limit {
					return hits, nil
				}
			}
		}
		if len(page) < filter.Limit {
			return hits, err
		}
	}
	return hits, context.Cause(ctx)
}

func searchableText(e store.Entry) string {
	if e.Message.Role == llm.Tool {
		return ""
	}
	return transcript.Words(e.Message)
}

const leadBytes, restBytes = 60, 140

var spaces = lazy.Regexp(`\s+`)

// excerpt returns a match with the whole words around it, on one line.
func excerpt(text string, start, end int) (lead, match, rest string) {
	lead, rest = textfile.Tail(text[:start], leadBytes), textfile.Head(text[end:], restBytes)
	if len(lead) < start {
		lead = "…" + lead[strings.IndexAny(lead, " \n")+1:]
	}
	if len(rest) < len(text)-end {
		if last := strings.LastIndexAny(rest, " \n"); last >= 0 {
			rest = rest[:last]
		}
		rest += "…"
	}
	oneLine := func(part string) string { return spaces().ReplaceAllString(part, " ") }
	return oneLine(lead), oneLine(text[start:end]), oneLine(rest)
}

// find returns where a pattern first matches without splitting a word, or -1 twice.
func find(pattern *regexp.Regexp, text string, unfinished bool) (start, end int) {
	for at := 0; at < len(text); {
		match := pattern.FindStringIndex(text[at:])
		if match == nil {
			break
		}
		start, end := at+match[0], at+match[1]
		if !splitsWord(text, start) && (unfinished || !splitsWord(text, end)) {
			return start, end
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		at = start + size
	}
	return -1, -1
}

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return isWordRune(fold(before)) && isWordRune(fold(after))
}

// words splits a text. In scripts that have no spaces, each character is a word.
func words(text string) []string {
	var spaced strings.Builder
	for _, r := range text {
		r = fold(r)
		switch {
		case isWordRune(r):
			spaced.WriteRune(r)
		case unicode.IsLetter(r):
			spaced.WriteString(" " + string(r) + " ")
		default:
			spaced.WriteByte(' ')
		}
	}
	return strings.Fields(spaced.String())
}

// fold returns one character for all that differ only in case.
func fold(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToLower(r)
	}
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return unicode.ToLower(least)
}

func isWordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsNumber(r)) && !textfile.Unspaced(r)
}
