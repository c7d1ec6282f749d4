// Package sqlrows reads the rows of a query into values.
package sqlrows

import "database/sql"

// Into returns what reads all rows into a slice. columns names where a row's values go.
// If the query is repeated, it starts afresh.
func Into[T any](all *[]T, columns func(*T) []any) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		for *all = nil; rows.Next(); {
			var row T
			if err := rows.Scan(columns(&row)...); err != nil {
				return err
			}
			*all = append(*all, row)
		}
		return nil
	}
}
