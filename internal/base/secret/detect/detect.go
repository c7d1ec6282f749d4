// Package detect recognises API keys, tokens and private keys in text, by the rules of gitleaks.
//
// Those rules were made to scan source code, where a false alarm costs little. Here it costs a
// person their text, so a match must also pass the checks in judge.go.
package detect

import (
	"cmp"
	"slices"
)

// A Span is where a key is, in bytes.
type Span struct{ Start, End int }

const (
	// minKeyBytes is the length of the shortest key that is recognised.
	minKeyBytes = 20
	// maxWordBytes is the length past which a word is data, such as an encoded image.
	maxWordBytes = 8 << 10
	// labelBytes is how far before a word its label, such as `api_key =`, may begin.
	labelBytes = 64
)

// Find returns the keys in text, in order and without overlaps. The text may be JSON. Time is
// linear in its length, and a text without a long random word meets no rule at all.
func Find(text string) []Span {
	var found []Span
	for start, end := nextWord(text, 0); start < end; start, end = nextWord(text, end) {
		if end-start > maxWordBytes || !mayHoldKey(text[start:end]) {
			continue
		}
		from := max(0, start-labelBytes)
		window := blankEscapes(text[from:end])
		for _, r := range rules().near(window) {
			for _, key := range r.find(window) {
				if from+key.Start >= start { // An earlier word has had its own window.
					found = append(found, Span{from + key.Start, from + key.End})
				}
			}
		}
	}
	return merge(append(found, privateKeys(text)...))
}

func merge(spans []Span) (merged []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.Start < merged[last].End {
			merged[last].End = max(merged[last].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
