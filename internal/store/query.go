package store

import (
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/sqlrows"
)

// A Reader answers queries: outside a transaction from the last commit, inside
// one from its own writes.
type Reader struct{ runner }

// list returns every row of a query. columns names where a row's values go.
func list[T any](r Reader, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	err = r.query(query, args, sqlrows.Into(&all, columns))
	return all, err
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
