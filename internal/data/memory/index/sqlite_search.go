package index

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// sampledRows is how many of a term's rows are counted before the rest is estimated.
const sampledRows = 200

func (x file) totals() (chunks, terms float64, err error) {
	err = x.db.QueryRow(`SELECT chunks, terms FROM summary`).Scan(&chunks, &terms)
	return chunks, terms, err
}

func (x file) count(asked []term, chunks float64) (terms []term, err error) {
	for _, t := range asked {
		// span is the share of the index in which the sample was found.
		var span float64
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
	return terms, nil
}

func (x file) best(terms []term, n int, _ func([]Match)) ([]int64, error) {
	return list(x, scalar[int64], `SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words) LIMIT ?`, expression(terms, " OR "), n)
}

func (x file) newest(terms []term, n int) ([]int64, error) {
	return list(x, scalar[int64], `SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?`, expression(terms, " AND "), n)
}

func (x file) postings(terms []term, n int) (postings []posting, err error) {
	selects, args := make([]string, len(terms)), make([]any, len(terms))
	for i, t := range terms {
		selects[i], args[i] = fmt.Sprintf(`(SELECT coalesce(group_concat(rowid), '') FROM (SELECT rowid FROM words(?) LIMIT %d))`, n), expression([]term{t}, "")
	}
	// One row of lists takes a fraction of the time of a row for each chunk.
	lists, into := make([]string, len(terms)), make([]any, len(terms))
	for i := range lists {
		into[i] = &lists[i]
	}
	err = x.db.QueryRow("SELECT "+strings.Join(selects, ", "), args...).Scan(into...)
	for i, ids := range lists {
		for id := range strings.SplitSeq(ids, ",") {
			if chunk, err := strconv.ParseInt(id, 10, 64); err == nil {
				postings = append(postings, posting{i, chunk})
			}
		}
	}
	return postings, err
}

func (x file) between(days, instants [2]Written) ([]int64, error) {
	return list(x, scalar[int64], `
		SELECT id FROM chunks WHERE CASE length(day) WHEN length(?1) THEN day BETWEEN ?1 AND ?2 ELSE day BETWEEN ?3 AND ?4 END ORDER BY id`,
		days[0], days[1], instants[0], instants[1])
}

func (x file) nearest(vector Vector, n, among int) ([]int64, error) {
	return list(x, scalar[int64], `
		SELECT id FROM vectors WHERE id > (SELECT max(id) FROM vectors) - ?3 AND length(vector) = length(?1)
		ORDER BY vec_distance_cosine(vector, ?1) LIMIT ?2`, []byte(vector), n, among)
}

func (x file) VectorOf(id int64) (Vector, error) {
	return x.vector(`SELECT vector FROM vectors WHERE id = ?`, id)
}

func (x file) matches(ids []int64, vector Vector) ([]Match, error) {
	return list(x, matchColumns, `
		SELECT `+chunkFields+`, w.terms, CASE WHEN length(v.vector) = length(?1) THEN max(0, 1 - vec_distance_cosine(v.vector, ?1)) END
		FROM chunks c CROSS JOIN words w ON w.rowid = c.id LEFT JOIN vectors v ON v.id = c.id
		WHERE c.id IN (SELECT value FROM json_each(?2))`, []byte(vector), idList(ids))
}

// expression is safe because a term holds no quote.
func expression(terms []term, operator string) string {
	quoted := make([]string, len(terms))
	for i, t := range terms {
		quoted[i] = t.spell(func(text string) string { return `"` + text + `"` }, " OR ")
	}
	return strings.Join(quoted, operator)
}

func (x file) UseSpace(space string) error {
	var current string
	if err := x.db.QueryRow(`SELECT space FROM summary`).Scan(&current); err != nil || current == space {
		return err
	}
	return x.atomically(func() error { return errors.Join(x.dropVectors(), x.exec(`UPDATE summary SET space = ?`, space)) })
}

// useDimensions notices a model that was swapped behind its name.
func (x file) useDimensions(n int) error {
	var current int
	if err := x.db.QueryRow(`SELECT dimensions FROM summary`).Scan(&current); err != nil || current == n {
		return err
	}
	return errors.Join(x.dropVectors(), x.exec(`UPDATE summary SET dimensions = ?`, n))
}

func (x file) dropVectors() error {
	return x.exec(`DELETE FROM vectors; DELETE FROM queries; UPDATE chunks SET embedded = 0 WHERE embedded`)
}

func (x file) Unembedded(n int) ([]Chunk, error) {
	return list(x, chunkColumns, `SELECT `+chunkFields+` FROM chunks c WHERE embedded = 0 ORDER BY id DESC LIMIT ?`, n)
}

func (x file) PutVectors(chunks []Chunk, vectors [][]float32) error {
	return x.atomically(func() error {
		err := x.useDimensions(len(vectors[0]))
		for i, c := range chunks {
			err = errors.Join(err,
				x.exec(`INSERT OR REPLACE INTO vectors VALUES (?, ?)`, c.ID, []byte(Pack(vectors[i]))),
				x.exec(`UPDATE chunks SET embedded = 1 WHERE id = ?`, c.ID))
		}
		return err
	})
}

func (x file) cachedQuery(digest []byte) (Vector, error) {
	return x.vector(`SELECT vector FROM queries WHERE digest = ?`, digest)
}

// vector returns nil if a query finds none.
func (x file) vector(query string, key any) (Vector, error) {
	found, err := list(x, scalar[[]byte], query, key)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

func (x file) cacheQuery(digest []byte, vector Vector, keep int) error {
	return x.atomically(func() error {
		return errors.Join(
			x.useDimensions(len(vector)/4),
			x.exec(`INSERT OR REPLACE INTO queries (digest, vector) VALUES (?, ?)`, digest, []byte(vector)),
			x.exec(`DELETE FROM queries WHERE id <= (SELECT max(id) FROM queries) - ?`, keep))
	})
}
