package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Ranking takes time for every row, and a common word is in most rows. So candidates are
// ranked only by a query's rarest terms, while the others are estimated from a sample and
// count when the candidates are scored.
const (
	// rankedRows is how many rows are ranked.
	rankedRows = 1000
	// The constants of BM25, as FTS5 has them.
	k1, b = 1.2, 0.75
	// stemCount is what a word counts for that shares only a stem with the query's.
	stemCount = 0.6
)

// A Match is a chunk with its scores, each from 0 to 1.
type Match struct {
	Chunk
	// Terms are the chunk's, and then its stems, separated by spaces.
	Terms string
	// Keywords is its BM25 as a share of what a chunk with every term would get.
	Keywords float64
	// Similarity is the cosine of its vector and the query's, or nil without either.
	Similarity *float64
}

func matchColumns(m *Match) []any { return append(chunkColumns(&m.Chunk), &m.Terms, &m.Similarity) }

type term struct {
	text string
	// stems are those by which its other forms are found, in languages besides English.
	stems []string
	rows  float64
}

// spell joins the term and its stems, each as quote writes it, into a group of alternatives.
func (t term) spell(quote func(string) string, or string) string {
	group := quote(t.text)
	for _, stem := range t.stems {
		group += or + quote(stem)
	}
	return "(" + group + ")"
}

// A Search asks for about N chunks that match some words, and the N nearest to a vector.
type Search struct {
	Words Words
	// Vector may be nil. Among, unless it is zero, is how many of the newest vectors are compared.
	Vector   Vector
	N, Among int
	// Also has chunks that are wanted whatever they match.
	Also []int64
}

// Search returns matches in no order, each scored both ways.
func (x *Index) Search(s Search) ([]Match, error) {
	chunks, length, err := x.totals()
	if err != nil || chunks == 0 {
		return nil, err
	}
	terms, err := x.count(s.Words.terms(), chunks)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(a.rows, b.rows) })
	scoreAll := func(matches []Match) { score(matches, terms, chunks, length/chunks) }
	ids, err := x.byWords(terms, s.N, scoreAll)
	if err != nil {
		return nil, err
	}
	if s.Vector != nil {
		near, err := x.nearest(s.Vector, s.N, cmp.Or(s.Among, math.MaxInt32))
		if err != nil {
			return nil, err
		}
		ids = append(ids, near...)
	}
	matches, err := x.matches(append(ids, s.Also...), s.Vector)
	scoreAll(matches)
	return matches, err
}

// Compare returns chunks with their similarity to a vector, which may be nil, and no score for words.
func (x *Index) Compare(ids []int64, vector Vector) ([]Match, error) { return x.matches(ids, vector) }

// byWords returns the best chunks by the rare terms, and the newest that have the
// rarest of the common ones.
func (x *Index) byWords(terms []term, n int, score func([]Match)) (ids []int64, err error) {
	terms = slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.rows == 0 })
	rare := 0
	for rows := 0.0; rare < len(terms) && rows+terms[rare].rows <= rankedRows; rare++ {
		rows += terms[rare].rows
	}
	if rare > 0 {
		ids, err = x.best(terms[:rare], n, score)
	}
	common := terms[rare:min(rare+3, len(terms))]
	for found := 0; len(common) > 0 && found < n && err == nil; common = common[:len(common)-1] {
		var newest []int64
		newest, err = x.newest(common, n)
		ids, found = append(ids, newest...), len(newest)
	}
	return ids, err
}

// score uses the form of IDF that stays positive: FTS5's own is zero for any word of
// a memory with two notes.
func score(matches []Match, terms []term, chunks, meanLength float64) {
	idf, full := make(map[string]float64, len(terms)), 0.0
	for _, t := range terms {
		idf[t.text] = math.Log(1 + (chunks-t.rows+0.5)/(t.rows+0.5))
		full += idf[t.text]
	}
	for i := range matches {
		m, counts, length := &matches[i], map[string]float64{}, 0.0
		own, stems, _ := strings.Cut(m.Terms, " "+stemMark)
		stems = " " + stemMark + stems + " "
		for text := range strings.SplitSeq(own, " ") {
			length++
			if idf[text] > 0 {
				counts[text]++
			}
		}
		for _, t := range terms {
			count := counts[t.text]
			if count == 0 && slices.ContainsFunc(t.stems, func(stem string) bool { return strings.Contains(stems, " "+stem+" ") }) {
				count = stemCount
			}
			if count > 0 {
				m.Keywords += idf[t.text] * count * (k1 + 1) / (count + k1*(1-b+b*length/meanLength))
			}
		}
		full = max(full, m.Keywords)
	}
	for i := range matches {
		if full > 0 {
			matches[i].Keywords /= full
		}
	}
}
