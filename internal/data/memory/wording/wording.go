// Package wording reads a question without a model: what it is about, and which time it names.
package wording

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// longestPhrase is in words, and longestUnspaced in characters.
const longestPhrase, longestUnspaced = 3, 4

// A Question is what a text asks for.
type Question struct {
	// Words are all but those of grammar.
	Words []string
	// Subject leaves out those of courtesy and of talk too, and those of the period.
	Subject []string
	// Period is zero if the text names no time that has begun.
	Period Period
	// LooksBack says that it refers to an earlier conversation. The period is then when something
	// was said. Otherwise it may as well be when something takes place.
	LooksBack bool
	// English says that it is plainly in that language.
	English bool
}

// Read reads a text that was written at now, in the zone of now.
func Read(text string, now time.Time) (q Question) {
	words := split(text)
	l, certain := languageOf(words)
	q.English = certain && l == &languages[0]
	var from, to int
	q.Period, from, to = l.findPeriod(words, now)
	for i, talkUntil := 0, 0; i < len(words); i++ {
		if n := longestAt(words[i:], l.talk.has); n > 0 {
			q.LooksBack, talkUntil = true, max(talkUntil, i+n)
		}
		if l.grammar.has(words[i]) {
			continue
		}
		q.Words = append(q.Words, words[i])
		if i >= talkUntil && (i < from || i >= to) && !l.courtesy.has(words[i]) && !slices.Contains(q.Subject, words[i]) {
			q.Subject = append(q.Subject, words[i])
		}
	}
	return q
}

// longestAt returns how many of the first words make the longest phrase that is known, or zero.
func longestAt(words []string, known func(phrase string) bool) int {
	n := min(len(words), longestPhrase)
	for n > 0 && !known(strings.Join(words[:n], "_")) {
		n--
	}
	return n
}

// split returns a text's words in lower case.
func split(text string) (words []string) {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(norm.NFKC.String(text)), isSeparator) {
		if strings.ContainsFunc(word, textfile.Unspaced) {
			words = append(words, splitUnspaced([]rune(word))...)
		} else {
			words = append(words, word)
		}
	}
	return words
}

// splitUnspaced makes a word of each that is known, and of each stretch between those.
func splitUnspaced(text []rune) (words []string) {
	start := 0
	for i := 0; i < len(text); {
		n := min(len(text)-i, longestUnspaced)
		for n > 0 && !unspaced.knows(string(text[i:i+n])) {
			n--
		}
		if n > 0 {
			words, start = append(words, string(text[start:i]), string(text[i:i+n])), i+n
		}
		i += max(n, 1)
	}
	return slices.DeleteFunc(append(words, string(text[start:])), func(word string) bool { return word == "" })
}

func isUnspaced(word string) bool {
	last, _ := utf8.DecodeLastRuneInString(word)
	return textfile.Unspaced(last)
}
