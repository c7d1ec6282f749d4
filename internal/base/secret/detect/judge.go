package detect

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/lazy"
)

const (
	// genericRule takes any random value after a word such as "key" or "password".
	genericRule = "generic-api-key"
	// sentenceRule takes the one in "my API key is …".
	sentenceRule = "sentence"
	assigned     = `(?: is)?[\s'"\x60\]:=>]*$`
)

var (
	// label ends the text before a value that is called a key. A service's name is not enough:
	// "Netlify commit:" comes before a hash.
	label = lazy.Regexp(`(?i)(key|token|secret|bearer)` + assigned)
	// strictLabel is for a key of no known service. It spares a Wi-Fi's key and a cache's.
	strictLabel = lazy.Regexp(`(?i:(api|secret)[ _-]?(key|token|secret)|(access|auth|refresh|bot)[ _-]?token|(client|app)[ _-]?secret|secret[ _-]?access[ _-]?key)` + assigned +
		`|[A-Z]_(TOKEN|SECRET|ACCESS_KEY)` + assigned)
	// inLink ends the text before a part of an address.
	inLink = lazy.Regexp(`([?&][\w.-]+=|/)$`)
)

var (
	// commonPrefixes begin keys, but also names in code, names of files and encoded data.
	commonPrefixes = []string{"s.", "ico-", "eaaa"}
	// signsLinks has the rules whose match, in an address, is what makes a shared link open.
	signsLinks = []string{"jwt", "aws-access-token"}
	// wholeMatch has the rules whose groups hold only a part of the key.
	wholeMatch = []string{"microsoft-teams-webhook", "jwt-base64"}
	// standIns mark a value in a manual, and what a command has in the place of a skill's key.
	standIns = []string{"example", "placeholder", "xxxxxxxx"}
)

// find returns the keys of this kind in a short text.
func (r *rule) find(text string) (keys []Span) {
	for _, match := range r.pattern().FindAllStringSubmatchIndex(text, -1) {
		key := r.keyIn(match)
		// A service may have made its keys longer than the rule knows.
		for key.End < len(text) && isAlnum(text[key.End]) {
			key.End++
		}
		key.End = key.Start + len(strings.TrimRight(text[key.Start:key.End], "."))
		before := text[max(0, key.Start-labelBytes):key.Start]
		if r.accepts(before, text[key.Start:key.End], utf8.RuneCountInString(text[match[0]:key.Start]) > 1) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (r *rule) keyIn(match []int) Span {
	for group := max(1, r.SecretGroup); 2*group < len(match) && !slices.Contains(wholeMatch, r.ID); group++ {
		if match[2*group] < match[2*group+1] {
			return Span{match[2*group], match[2*group+1]}
		}
	}
	return Span{match[0], match[1]}
}

// accepts reports whether a match is a key: it bears its service's mark, or the text before it
// calls it one. byContext says that the pattern needed that text to match.
func (r *rule) accepts(before, key string, byContext bool) bool {
	lower := strings.ToLower(key)
	inKey := func(word string) bool { return strings.Contains(lower, word) }
	switch {
	case len(key) < minKeyBytes || entropy(key) <= r.Entropy,
		slices.ContainsFunc(r.Allowlists, func(a allowlist) bool { return a.allows(key, inKey) }),
		slices.Contains(signsLinks, r.ID) && inLink().MatchString(before):
		return false
	case !byContext && slices.ContainsFunc(r.Keywords, func(word string) bool { return inKey(word) && !slices.Contains(commonPrefixes, word) }):
		return true
	case count(key, isDigit) == 0 || longestRun(key, isAlnum) < 10 || slices.ContainsFunc(standIns, inKey): // It is a name, as in code.
		return false
	case r.ID == genericRule || r.ID == sentenceRule:
		return strictLabel().MatchString(before)
	}
	return label().MatchString(before)
}

func (a allowlist) allows(key string, inKey func(string) bool) bool {
	return slices.ContainsFunc(a.Stopwords, inKey) ||
		slices.ContainsFunc(a.patterns, func(pattern func() *regexp.Regexp) bool { return pattern().MatchString(key) })
}
