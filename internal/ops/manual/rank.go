package manual

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// The usual constants of BM25, and how many words of the text one in a title is worth.
const saturation, lengthShare, titleWeight = 1.2, 0.6, 4

// A query has the stems that are looked for.
type query struct {
	stems []string
	// rarity weighs each of them, once [query.best] has seen the whole manual.
	rarity []float64
	// seen has the place in stems of each word met so far, or -1.
	seen map[string]int
}

func newQuery(text string) *query {
	q := &query{seen: map[string]int{}}
	for _, word := range words(text) {
		if stem := english.Stem(word, false); !english.IsStopWord(word) && !slices.Contains(q.stems, stem) {
			q.stems = append(q.stems, stem)
		}
	}
	q.rarity = make([]float64, len(q.stems))
	return q
}

// words splits a text, also inside a key such as dailyUsd.
func words(text string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// count returns how often a text has each stem, and its number of words.
func (q *query) count(text string) (counts []float64, length float64) {
	counts = make([]float64, len(q.stems))
	all := words(text)
	for _, word := range all {
		i, known := q.seen[word]
		if !known {
			i = slices.Index(q.stems, english.Stem(word, false))
			q.seen[word] = i
		}
		if i >= 0 {
			counts[i]++
		}
	}
	return counts, float64(len(all))
}

// best ranks sections by BM25.
func (q *query) best(all []section, most int) []section {
	counts, lengths, having := make([][]float64, len(all)), make([]float64, len(all)), make([]float64, len(q.stems))
	var mean float64
	for i, s := range all {
		counts[i], lengths[i] = q.count(strings.Repeat(s.title+" ", titleWeight) + s.text)
		mean += lengths[i] / float64(len(all))
		for j, n := range counts[i] {
			having[j] += min(n, 1)
		}
	}
	for j, n := range having {
		q.rarity[j] = math.Log(1 + (float64(len(all))-n+0.5)/(n+0.5))
	}
	scores := make([]float64, len(all))
	for i := range all {
		for j, n := range counts[i] {
			scores[i] += q.rarity[j] * n / (n + saturation*(1-lengthShare+lengthShare*lengths[i]/mean))
		}
	}
	var found []section
	for _, i := range ranked(scores) {
		if scores[i] > 0 && len(found) < most && strings.TrimSpace(all[i].text) != "" {
			found = append(found, all[i])
		}
	}
	return found
}

// ranked returns the places of scores, highest first.
func ranked(scores []float64) []int {
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return order
}

// fit weighs the stems that a short text has.
func (q *query) fit(text string) (score float64) {
	counts, _ := q.count(text)
	for j, n := range counts {
		score += q.rarity[j] * min(n, 1)
	}
	return score
}

// excerpt returns the blocks of a section that fit best, whole and in their order.
func (q *query) excerpt(text string, limit int) string {
	all := blocks(text)
	scores, kept := make([]float64, len(all)), make([]bool, len(all))
	for i, b := range all {
		scores[i] = q.fit(b.text)
	}
	for n, i := range ranked(scores) {
		if size := len(all[i].text); size <= limit || n == 0 {
			kept[i], limit = true, limit-size
		}
	}
	var lines []string
	var head string
	for i, b := range all {
		switch {
		case kept[i] && b.head != "" && b.head != head:
			lines, head = append(lines, b.head, b.text), b.head
		case kept[i]:
			lines = append(lines, b.text)
		case i == 0 || kept[i-1]:
			lines = append(lines, "…")
		}
	}
	return strings.Join(lines, "\n")
}
