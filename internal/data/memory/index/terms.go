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
func Terms(text string) []string {
	terms, _ := stemmer{}.terms(text, false)
	return terms
}

// A stemmer remembers what it made of each word, since most words come again.
type stemmer map[string]*analysis

type analysis struct {
	terms, stems []string
	stemmed      bool
}

// terms returns a text's terms, and on request the stems that [stemsOf] gives its words.
func (s stemmer) terms(text string, withStems bool) (terms, stems []string) {
	for line := range strings.Lines(text) {
		words := wordsOf(line)
		foreign := withStems && !isEnglish(words)
		for _, word := range words {
			a := s.analyze(word, foreign)
			terms = append(terms, a.terms...)
			if foreign {
				stems = append(stems, a.stems...)
			}
		}
	}
	slices.Sort(stems)
	return terms, slices.Compact(stems)
}

// wordsOf splits a text in lower case, also where a script without spaces begins or ends.
func wordsOf(text string) (words []string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(norm.NFKC.String(text)), isSeparator) {
		for word != "" {
			first, _ := utf8.DecodeRuneInString(word)
			end := strings.IndexFunc(word, func(r rune) bool { return textfile.Unspaced(r) != textfile.Unspaced(first) })
			if end < 0 {
				end = len(word)
			}
			words, word = append(words, word[:end]), word[end:]
		}
	}
	return words
}

func (s stemmer) analyze(word string, withStems bool) *analysis {
	a := s[word]
	if a == nil {
		a = &analysis{}
		s[word] = a
		if first, _ := utf8.DecodeRuneInString(word); textfile.Unspaced(first) {
			a.terms, a.stemmed = appendPairs(nil, []rune(fold(word))), true
		} else if folded := fold(word); folded != "" {
			a.terms = []string{english.Stem(folded, false)}
		}
	}
	if withStems && !a.stemmed {
		a.stemmed = true
		if !english.IsStopWord(word) {
			a.stems = stemsOf(word)
		}
	}
	return a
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

// Words are what a search looks for.
type Words struct {
	Text string
	// English spares looking for their forms in other languages.
	English bool
}

// terms leaves out words such as "the", unless there are no others.
func (w Words) terms() (terms []term) {
	var common []term
	words, s := wordsOf(w.Text), stemmer{}
	foreign := !w.English && !isEnglish(words)
	for _, word := range words {
		a := s.analyze(word, foreign)
		for _, text := range a.terms {
			list := &terms
			if english.IsStopWord(text) {
				list = &common
			}
			if len(*list) < maxQueryTerms && !slices.ContainsFunc(*list, func(t term) bool { return t.text == text }) {
				*list = append(*list, term{text: text, stems: a.stems})
			}
		}
	}
	if terms == nil {
		return common
	}
	return terms
}
