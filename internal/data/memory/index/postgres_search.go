package index

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// longestLexeme stays well within what Postgres allows.
	longestLexeme = 200
	// sampledChunks is how many of the newest chunks tell how common a common term is.
	sampledChunks = 300
)

// lexeme returns a term as tsvector and tsquery read it, past Postgres's own parser. With
// the index's id in front, a word's rows are those of this index alone. It is safe because
// a term holds no quote or backslash.
func (x *postgresIndex) lexeme(text string) string {
	if len(text) > longestLexeme {
		text = fmt.Sprintf("#%x", sha256.Sum256([]byte(text)))
	}
	return "'" + strconv.FormatInt(x.id, 36) + "." + text + "'"
}

func (x *postgresIndex) tsquery(terms []term, operator string) string {
	lexemes := make([]string, len(terms))
	for i, t := range terms {
		lexemes[i] = t.spell(x.lexeme, " | ")
	}
	return strings.Join(lexemes, operator)
}

func (x *postgresIndex) totals() (chunks, terms float64, err error) {
	rows, err := list(x, func(r *[2]float64) []any { return []any{&r[0], &r[1]} }, `SELECT chunks, terms FROM memory_indexes WHERE id = $1`, x.id)
	if len(rows) == 0 {
		return 0, 0, cmp.Or(err, errConcurrentUpdate)
	}
	return rows[0][0], rows[0][1], err
}

func (x *postgresIndex) count(asked []term, chunks float64) ([]term, error) {
	texts, lexemes := make([]string, len(asked)), make([]string, len(asked))
	for i, t := range asked {
		texts[i], lexemes[i] = t.text, t.spell(x.lexeme, " | ")
	}
	terms, err := list(x, func(t *term) []any { return []any{&t.text, &t.rows} }, `
		SELECT text, least($4::float8, CASE WHEN found <= $5 THEN found ELSE greatest(found, $4 * (
			SELECT avg((words @@ lexeme::tsquery)::integer) FROM (SELECT words FROM memory_chunks WHERE home = $1 ORDER BY id DESC LIMIT $6) sample)) END)
		FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS t (text, lexeme, place),
			LATERAL (SELECT count(*) AS found FROM (SELECT FROM memory_chunks WHERE words @@ lexeme::tsquery LIMIT $5 + 1) counted) c
		ORDER BY place`, x.id, texts, lexemes, chunks, rankedRows, sampledChunks)
	for i := range terms {
		terms[i].stems = asked[i].stems
	}
	return terms, err
}

// best scores the rows itself, since Postgres's ranking does not know which words are rare.
func (x *postgresIndex) best(terms []term, n int, score func([]Match)) (ids []int64, err error) {
	matches, err := list(x, func(m *Match) []any { return []any{&m.ID, &m.Terms} },
		`SELECT id, terms FROM memory_chunks WHERE words @@ $1::text::tsquery`, x.tsquery(terms, " | "))
	score(matches)
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(b.Keywords, a.Keywords), cmp.Compare(a.ID, b.ID)) })
	for _, m := range matches[:min(n, len(matches))] {
		ids = append(ids, m.ID)
	}
	return ids, err
}

func (x *postgresIndex) newest(terms []term, n int) ([]int64, error) {
	return list(x, scalar[int64], `SELECT id FROM memory_chunks WHERE home = $1 AND words @@ $2::text::tsquery ORDER BY id DESC LIMIT $3`, x.id, x.tsquery(terms, " & "), n)
}

func (x *postgresIndex) postings(terms []term, n int) ([]posting, error) {
	lexemes := make([]string, len(terms))
	for i, t := range terms {
		lexemes[i] = t.spell(x.lexeme, " | ")
	}
	return list(x, postingColumns, `
		SELECT place - 1, id FROM unnest($1::text[]) WITH ORDINALITY AS t (lexeme, place),
			LATERAL (SELECT id FROM memory_chunks WHERE words @@ lexeme::tsquery LIMIT $2) c`, lexemes, n)
}

func (x *postgresIndex) between(days, instants [2]Written) ([]int64, error) {
	return list(x, scalar[int64], `
		SELECT id FROM memory_chunks WHERE home = $1 AND CASE length(day)
			WHEN length($2::text) THEN day COLLATE "C" BETWEEN $2 AND $3 ELSE day COLLATE "C" BETWEEN $4 AND $5 END ORDER BY id`,
		x.id, string(days[0]), string(days[1]), string(instants[0]), string(instants[1]))
}

func (x *postgresIndex) nearest(vector Vector, n, among int) ([]int64, error) {
	cosine, err := x.cosine(vector)
	if err != nil {
		return nil, err
	}
	return list(x, scalar[int64], `
		SELECT id FROM (SELECT id, vector FROM memory_vectors WHERE home = $2 AND vector IS NOT NULL ORDER BY id DESC LIMIT $4) newest
		ORDER BY `+cosine+` DESC NULLS LAST, id LIMIT $3`, vector.unpack(), x.id, n, among)
}

func (x *postgresIndex) matches(ids []int64, vector Vector) ([]Match, error) {
	cosine, err := x.cosine(vector)
	if err != nil {
		return nil, err
	}
	matches, err := list(x, matchColumns, `
		SELECT `+chunkFields+`, c.terms, `+cosine+` FROM memory_chunks c JOIN memory_vectors USING (home, id)
		WHERE home = $2 AND id = ANY ($3) ORDER BY id`, vector.unpack(), x.id, ids)
	for _, m := range matches {
		if m.Similarity != nil {
			*m.Similarity = max(0, *m.Similarity)
		}
	}
	return matches, err
}
