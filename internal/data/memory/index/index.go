// Package index finds passages by their words and their vectors, in SQLite files or in
// Postgres. It holds nothing that cannot be built again.
package index

import (
	"context"
	"database/sql"
	"errors"

	"github.com/chela-agent/chela/internal/base/sqlrows"
)

// version rises with every change to a schema or to [Terms].
const version = 2

var errOtherVersion = errors.New("the index is of another version")

// A Home keeps indexes, under names of the form "group/name". Within a process, one
// goroutine uses a name at a time.
type Home interface {
	// With opens an index for the length of f. f runs again if the index was damaged or of
	// another version, and so thrown away, or if another process changed it first.
	With(name string, f func(*Index) error) error
	// Glance opens an index for reading, as quickly as can be. It fails if the index is missing or
	// damaged. The caller must have opened it in this process before, which checks its version.
	Glance(name string, f func(*Index) error) error
	// Has reports whether there is an index, and makes none.
	Has(name string) (bool, error)
	// Remove deletes an index, if there is one.
	Remove(name string) error
	// Recall lists the indexes of a group. Another process that has one open must begin
	// again, so it adds nothing that it read before this call.
	Recall(group string) ([]string, error)
	// Where tells a person where an index is.
	Where(name string) string
}

// An Index is open.
type Index struct{ tables }

// tables are the part of an index that differs between databases.
type tables interface {
	// Size counts the content.
	Size() (Size, error)
	// Compact makes searches faster after a bulk of changes.
	Compact() error
	// Tidy does a bounded part of that.
	Tidy() error
	// UseSpace names the model of all vectors from now on, and drops those of another.
	UseSpace(space string) error
	// Chunks returns those of the chunks that exist, in no order.
	Chunks(ids []int64) ([]Chunk, error)
	// VectorOf returns a chunk's vector, or nil.
	VectorOf(id int64) (Vector, error)
	// Unembedded returns the newest n chunks that have no vector.
	Unembedded(n int) ([]Chunk, error)
	// PutVectors stores a vector for each chunk. Those of another length are dropped, since
	// the model was swapped behind its name.
	PutVectors(chunks []Chunk, vectors [][]float32) error
	cachedQuery(digest []byte) (Vector, error)
	cacheQuery(digest []byte, vector Vector, keep int) error

	stamps() ([][2]string, error)
	chunksOf(path string) ([]Chunk, error)
	commit(edit) error

	totals() (chunks, terms float64, err error)
	// count says about how many of the chunks have each term.
	count(terms []term, chunks float64) ([]term, error)
	// best ranks the chunks that have any of the terms, by its own BM25 or by score.
	best(terms []term, n int, score func([]Match)) ([]int64, error)
	// newest finds chunks that have all of the terms.
	newest(terms []term, n int) ([]int64, error)
	// postings returns at most n for each term.
	postings(terms []term, n int) ([]posting, error)
	// between takes the first and the last of the days, and of the instants.
	between(days, instants [2]Written) ([]int64, error)
	// nearest looks only among as many of the newest vectors.
	nearest(vector Vector, n, among int) ([]int64, error)
	matches(ids []int64, vector Vector) ([]Match, error)
}

// Size says how much an index holds.
type Size struct {
	Documents int `json:"documents"`
	Chunks    int `json:"chunks"`
	Embedded  int `json:"embedded"`
}

// A querier may call read again, for the same rows from the start.
type querier interface {
	query(query string, args []any, read func(*sql.Rows) error) error
}

func readRows(ctx context.Context, db *sql.DB, query string, args []any, read func(*sql.Rows) error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	return errors.Join(read(rows), rows.Err(), rows.Close())
}

func list[T any](q querier, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	err = q.query(query, args, sqlrows.Into(&all, columns))
	return all, err
}

func scalar[T any](v *T) []any { return []any{v} }

func pair(r *[2]string) []any { return []any{&r[0], &r[1]} }
