package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// FTS5 takes time for every row that it ranks, and a common word is in most rows. So
// it ranks only by a query's rarest terms, while the others are estimated from a
// sample and count when the candidates are scored.
const (
	// sampledRows is how many of a term's rows are counted before the rest is estimated.
	sampledRows = 200
	// rankedRows is how many rows FTS5 is given to rank.
	rankedRows = 1000
	// The constants of BM25, as FTS5 has them.
	k1, b = 1.2, 0.75
)

// A Match is a chunk with its scores, each from 0 to 1.
type Match struct {
	Chunk
	// Terms are the chunk's, separated by spaces.
	Terms string
	// Keywords is its BM25 as a share of what a chunk with every term would get.
	Keywords float64
	// Similarity is the cosine of its vector and the query's, or nil without either.
	Similarity *float64
}

type term struct {
	text string
	rows float64
}

// Search returns, in no order, about n chunks that match the query's words and the n
// nearest to its vector, which may be nil. Every one is scored both ways.
func (x *Index) Search(query string, vector Vector, n int) ([]Match, error) {
	var chunks, length float64
	if err := x.db.QueryRow(`SELECT chunks, terms FROM summary`).Scan(&chunks, &length); err != nil {
		return nil, err
	}
	terms, err := x.count(queryTerms(query), chunks)
	if err != nil {
		return nil, err
	}
	ids, err := x.byWords(terms, n)
	if err != nil {
		return nil, err
	}
	if vector != nil {
		near, err := list(x, scalar[int64], `SELECT id FROM vectors WHERE length(vector) = length(?1) ORDER BY vec_distance_cosine(vector, ?1) LIMIT ?2`, []byte(vector), n)
		if err != nil {
			return nil, err
		}
		ids = append(ids, near...)
	}
	matches, err := list(x, func(m *Match) []any { return append(chunkColumns(&m.Chunk), &m.Terms, &m.Similarity) }, `
		SELECT `+chunkFields+`, w.terms, CASE WHEN length(v.vector) = length(?1) THEN max(0, 1 - vec_distance_cosine(v.vector, ?1)) END
		FROM chunks c CROSS JOIN words w ON w.rowid = c.id LEFT JOIN vectors v ON v.id = c.id
		WHERE c.id IN (SELECT value FROM json_each(?2))`, []byte(vector), idList(ids))
	score(matches, terms, chunks, length/chunks)
	return matches, err
}

// count returns the terms with the number of chunks that have each, rarest first.
func (x *Index) count(texts []string, chunks float64) (terms []term, err error) {
	for _, text := range texts {
		t := term{text: text}
		var span float64 // the share of the index in which the sample was found
		err := x.db.QueryRow(`
			SELECT count(*), coalesce((max(rowid) - (SELECT min(id) FROM chunks) + 1.0) / ((SELECT max(id) FROM chunks) - (SELECT min(id) FROM chunks) + 1), 1)
			FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)`, expression([]term{t}, ""), sampledRows).Scan(&t.rows, &span)
		if err != nil {
			return nil, err
		}
		if t.rows == sampledRows {
			t.rows = min(chunks, t.rows/span)
		}
		terms = append(terms, t)
	}
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(a.rows, b.rows) })
	return terms, nil
}

// byWords returns the best chunks by the rare terms, and the newest that have the
// rarest of the common ones.
func (x *Index) byWords(terms []term, n int) (ids []int64, err error) {
	terms = slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.rows == 0 })
	rare := 0
	for rows := 0.0; rare < len(terms) && rows+terms[rare].rows <= rankedRows; rare++ {
		rows += terms[rare].rows
	}
	if rare > 0 {
		ids, err = list(x, scalar[int64], `SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words) LIMIT ?`, expression(terms[:rare], " OR "), n)
	}
	common := terms[rare:min(rare+3, len(terms))]
	for found := 0; len(common) > 0 && found < n && err == nil; common = common[:len(common)-1] {
		var newest []int64
		newest, err = list(x, scalar[int64], `SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?`, expression(common, " AND "), n)
		ids, found = append(ids, newest...), len(newest)
	}
	return ids, err
}

// expression is safe because a term holds no quote.
func expression(terms []term, operator string) string {
	quoted := make([]string, len(terms))
	for i, t := range terms {
		quoted[i] = `"` + t.text + `"`
	}
	return strings.Join(quoted, operator)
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
		for text := range strings.SplitSeq(m.Terms, " ") {
			if length++; idf[text] > 0 {
				counts[text]++
			}
		}
		for _, t := range terms {
			if count := counts[t.text]; count > 0 {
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
