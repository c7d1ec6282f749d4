package lists

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// fillers are words that people put around a name, and that tell no two things apart.
var fillers = []string{"a", "an", "the", "my", "our", "some", "list", "note"}

// spelling returns a text without its letter case and its spacing.
func spelling(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(norm.NFC.String(text))), " ")
}

// wordsOf returns the words of a text without accents and English endings. In a script that is
// written without spaces, each character is one.
func wordsOf(text string) []string {
	var plain strings.Builder
	for _, r := range norm.NFD.String(strings.ToLower(text)) {
		switch {
		case 0x300 <= r && r <= 0x36f, r == '\'', r == '’': // The range has the accents of European scripts.
		case textfile.Unspaced(r):
			plain.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			plain.WriteRune(r)
		default:
			plain.WriteByte(' ')
		}
	}
	all := strings.Fields(plain.String())
	for i, word := range all {
		all[i] = english.Stem(word, true)
	}
	telling := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return slices.Contains(fillers, word) })
	if len(telling) == 0 {
		return all
	}
	return telling
}

// A fit says how well a text answers to what someone has called it.
type fit int

const (
	noFit fit = iota
	// partly has all the words that were given, and more.
	partly
	sameWords
	sameSpelling
)

// A label is a text, prepared for being compared with many others.
type label struct {
	spelling string
	words    []string
}

func labelOf(text string) label { return label{spelling(text), wordsOf(text)} }

func (l label) fit(given label) fit {
	switch {
	case l.spelling == given.spelling:
		return sameSpelling
	case len(given.words) == 0:
		return noFit
	case strings.Join(l.words, "") == strings.Join(given.words, ""): // "To-do" is "todo".
		return sameWords
	case slices.ContainsFunc(given.words, func(word string) bool { return !slices.Contains(l.words, word) }):
		return noFit
	}
	return partly
}

// best returns the candidates that fit best, and how well.
func best[T any](candidates []T, fitOf func(T) fit) (found []T, how fit) {
	for _, c := range candidates {
		switch f := fitOf(c); {
		case f > how:
			found, how = []T{c}, f
		case f == how && f != noFit:
			found = append(found, c)
		}
	}
	return found, how
}
