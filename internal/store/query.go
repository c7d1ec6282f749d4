package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/codec"
)

// A Reader answers queries: outside a transaction from the last commit, inside
// one from its own writes.
type Reader struct{ *statements }

// statements prepares each query once. Queries are constants, which bounds it.
type statements struct {
	source preparer
	mu     sync.Mutex
	cache  map[string]*sql.Stmt
}

type preparer interface {
	PrepareContext(context.Context, string) (*sql.Stmt, error)
}

func newReader(source preparer) Reader {
	return Reader{&statements{source: source, cache: map[string]*sql.Stmt{}}}
}

func (s *statements) prepare(query string) (*sql.Stmt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stmt := s.cache[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := s.source.PrepareContext(context.Background(), query)
	if err == nil {
		s.cache[query] = stmt
	}
	return stmt, err
}

func (s *statements) release() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stmt := range s.cache {
		err = errors.Join(err, stmt.Close())
	}
	return err
}

// list returns every row of a query. columns names where a row's values go.
func list[T any](r Reader, columns func(*T) []any, query string, args ...any) ([]T, error) {
	stmt, err := r.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return nil, err
	}
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, errors.Join(err, rows.Close())
		}
		all = append(all, row)
	}
	return all, errors.Join(rows.Err(), rows.Close())
}

// one returns the first row of a query, or [ErrNotFound].
func one[T any](r Reader, columns func(*T) []any, query string, args ...any) (row T, err error) {
	rows, err := list(r, columns, query, args...)
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, ErrNotFound
	}
	return rows[0], nil
}

// scalar is the columns function of a query with one column.
func scalar[T any](v *T) []any { return []any{v} }

// asJSON stores a value in a text column, as an argument or a scan target.
type asJSON struct{ v any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := codec.Marshal(j.v)
	return string(data), err
}

func (j asJSON) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("expected JSON text, found %T", src)
	}
	return codec.Unmarshal([]byte(text), j.v)
}

// asTime scans Unix milliseconds, and NULL as the zero time.
type asTime struct{ t *time.Time }

func (a asTime) Scan(src any) error {
	if ms, ok := src.(int64); ok {
		*a.t = time.UnixMilli(ms).UTC()
	}
	return nil
}
