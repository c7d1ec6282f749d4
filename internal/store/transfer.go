package store

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Copied is a table that [Transfer] has copied and verified.
type Copied struct {
	Table string `json:"table"`
	Rows  int    `json:"rows"`
}

// transferBatch is how many rows one statement carries, unless they are large.
const transferBatch, transferBatchBytes = 200, 4 << 20

// Transfer copies all of a SQLite database into a Postgres one that is not in use yet,
// reads it back, and commits only if every value is the same. progress gets each table.
func Transfer(from, to *DB, progress func(Copied)) (copied []Copied, err error) {
	// In the order of their making, a table follows those that it refers to.
	tables, err := list(from.Reader, scalar[string], `
		SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name NOT LIKE 'words%'
			AND name NOT IN ('migrations', 'nodes', 'leases') ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	err = to.Update(func(tx *Tx) error {
		copied = nil
		// Reading the source takes its time, and nobody else is waiting.
		if err := tx.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
			return err
		}
		used, err := one(tx.Reader, scalar[bool], `SELECT EXISTS (SELECT 1 FROM inbox) OR EXISTS (SELECT 1 FROM sessions) OR EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM nodes)`)
		if err != nil || used {
			return errors.Join(err, errors.New("the Postgres database is in use already; name an empty one"))
		}
		for _, table := range tables {
			rows, err := transferTable(from.Reader, tx, table)
			if err != nil {
				return fmt.Errorf("table %s: %w", table, err)
			}
			copied = append(copied, Copied{table, rows})
			progress(Copied{table, rows})
		}
		return nil
	})
	return copied, err
}

// A tally is a sum of rows that does not depend on their order.
type tally struct {
	rows int
	sum  [sha256.Size]byte
}

func (t *tally) add(row []any) {
	_, values, _ := postgresQuery("", row) // This converts the values to how Postgres stores them.
	for i, b := range sha256.Sum256(fmt.Appendf(nil, "%#v", values)) {
		t.sum[i] += b
	}
	t.rows++
}

func eachRow(r Reader, query string, width int, f func([]any) error) error {
	return r.query(query, nil, func(rows *sql.Rows) error {
		for rows.Next() {
			row, targets := make([]any, width), make([]any, width)
			for i := range row {
				targets[i] = &row[i]
			}
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			if err := f(row); err != nil {
				return err
			}
		}
		return nil
	})
}

func transferTable(from Reader, tx *Tx, table string) (int, error) {
	type column struct{ name, kind string }
	columns, err := list(from, func(c *column) []any { return []any{&c.name, &c.kind} }, `SELECT name, type FROM pragma_table_info(?)`, table)
	if err = errors.Join(err, tx.exec(`DELETE FROM `+table)); err != nil {
		return 0, err
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	all, place := `SELECT `+strings.Join(names, ", ")+` FROM `+table, "("+strings.Repeat("?, ", len(names)-1)+"?)"
	var sent, stored tally
	var batch []any
	size := 0
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		err := tx.exec(`INSERT INTO `+table+` (`+strings.Join(names, ", ")+`) VALUES `+strings.Join(slices.Repeat([]string{place}, len(batch)/len(names)), ", "), batch...)
		batch, size = nil, 0
		return err
	}
	// SQLite gives an empty blob as it pleases.
	normal := func(row []any) []any {
		for i, value := range row {
			text, isText := value.(string)
			if data, isBlob := value.([]byte); columns[i].kind == "BLOB" && (isText || isBlob) {
				row[i] = append(append([]byte{}, data...), text...)
				size += len(data)
			}
			size += len(text)
		}
		return row
	}
	err = eachRow(from, all, len(names), func(row []any) error {
		sent.add(normal(row))
		batch = append(batch, row...)
		if len(batch) >= transferBatch*len(names) || size > transferBatchBytes {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	if err == nil {
		err = eachRow(tx.Reader, all, len(names), func(row []any) error {
			stored.add(normal(row))
			return nil
		})
	}
	if err == nil && stored != sent {
		err = fmt.Errorf("%d rows were sent, and the %d that came back differ; nothing was kept", sent.rows, stored.rows)
	}
	if err == nil {
		err = continueNumbering(from, tx, table, names[0])
	}
	return sent.rows, err
}

// continueNumbering makes new ids follow all that the table has ever had.
func continueNumbering(from Reader, tx *Tx, table, key string) error {
	sequence, err := one(tx.Reader, scalar[string], `SELECT coalesce(pg_get_serial_sequence(?, ?), '')`, table, key)
	if err != nil || sequence == "" {
		return err
	}
	last, err := one(from, scalar[int64], `SELECT max(coalesce((SELECT max(`+key+`) FROM `+table+`), 0), coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0))`, table)
	if err != nil {
		return err
	}
	return tx.exec(`SELECT setval(?::regclass, ?, false)`, sequence, last+1)
}
