package index

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// commonRows is how many chunks may have a term that still tells them from the rest.
	commonRows = 250
	// priorChunks is added to the size of a memory. In a small one, a term that none has would
	// otherwise outweigh all that some have.
	priorChunks = 1000
)

// A Cover says how much of some words a chunk has.
type Cover struct {
	// Terms is how many of their terms it has, and Share how much of their weight. A rarer term
	// weighs more, and a common one nothing.
	Terms int
	Share float64
}

// Covers are by the id of their chunk.
type Covers map[int64]Cover

// Best returns at most n chunks, those with the largest share first, and of equals the newest.
func (c Covers) Best(n int) []int64 {
	ids := slices.SortedFunc(maps.Keys(c), func(a, b int64) int { return cmp.Or(cmp.Compare(c[b].Share, c[a].Share), cmp.Compare(b, a)) })
	return ids[:min(len(ids), n)]
}

// Covers returns the cover of each chunk that has any of the words. It takes one query, whose work
// is bounded whatever the size of the index.
func (x *Index) Covers(words Words) (Covers, error) {
	terms := words.terms()
	if len(terms) == 0 {
		return nil, nil
	}
	postings, err := x.postings(terms, commonRows+1)
	rows := make([]float64, len(terms))
	for _, p := range postings {
		rows[p.term]++
	}
	weights, total := make([]float64, len(terms)), 0.0
	for i, n := range rows {
		if n <= commonRows {
			weights[i] = math.Log(1 + priorChunks/(n+1))
			total += weights[i]
		}
	}
	covers := Covers{}
	for _, p := range slices.DeleteFunc(postings, func(p posting) bool { return weights[p.term] == 0 }) {
		covers[p.chunk] = Cover{covers[p.chunk].Terms + 1, covers[p.chunk].Share + weights[p.term]/total}
	}
	return covers, err
}

// A posting says that a chunk has the term at a position of a query.
type posting struct {
	term  int
	chunk int64
}

func postingColumns(p *posting) []any { return []any{&p.term, &p.chunk} }
