package index

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// Terms returns what a text is found by: its words without case, accents and English
// endings. Scripts that put no spaces around words, and Korean with its particles,
// give pairs of characters instead.
func Terms(text string) []string { return stemmer{}.terms(text) }

// A stemmer remembers stems, since most words come again.
type stemmer map[string]string

func (s stemmer) terms(text string) (terms []string) {
	for word := range strings.FieldsFuncSeq(fold(text), isSeparator) {
		for word != "" {
			first, _ := utf8.DecodeRuneInString(word)
			end := strings.IndexFunc(word, func(r rune) bool { return textfile.Unspaced(r) != textfile.Unspaced(first) })
			if end < 0 {
				end = len(word)
			}
			if textfile.Unspaced(first) {
				terms = appendPairs(terms, []rune(word[:end]))
			} else {
				terms = append(terms, s.stem(word[:end]))
			}
			word = word[end:]
		}
	}
	return terms
}

func (s stemmer) stem(word string) string {
	stem, known := s[word]
	if !known {
		stem = english.Stem(word, false)
		s[word] = stem
	}
	return stem
}

func fold(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f {
			// These are the accents of Latin, Greek and Cyrillic.
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text))))
}

func isSeparator(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

// appendPairs also adds the characters that may be a word on their own.
func appendPairs(terms []string, run []rune) []string {
	for i, r := range run {
		if len(run) == 1 || unicode.Is(unicode.Han, r) || i == 0 && unicode.Is(unicode.Hangul, r) {
			terms = append(terms, string(r))
		}
		if i > 0 {
			terms = append(terms, string(run[i-1:i+1]))
		}
	}
	return terms
}

// maxQueryTerms bounds the work of a search.
const maxQueryTerms = 48

// queryTerms leaves out words such as "the", unless there are no others.
func queryTerms(query string) (terms []string) {
	all := Terms(query)
	for _, term := range all {
		if !english.IsStopWord(term) && !slices.Contains(terms, term) && len(terms) < maxQueryTerms {
			terms = append(terms, term)
		}
	}
	if terms == nil {
		slices.Sort(all)
		terms = slices.Compact(all)
	}
	return terms[:min(len(terms), maxQueryTerms)]
}
