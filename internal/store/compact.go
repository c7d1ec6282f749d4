package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Size returns the bytes of the database's file, or zero on Postgres.
func (db *DB) Size() (int64, error) {
	if _, ok := db.engine.(*sqlite); !ok {
		return 0, nil
	}
	return one(db.Reader, scalar[int64], `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`)
}

// Compact writes a SQLite database anew and empties its log, so that no byte of a deleted row
// is left in its files. Other writes wait meanwhile. On Postgres it does nothing.
//
// SQLite's secure_delete is not enough for that: it leaves the copies that a row left behind
// when it moved between pages, and all that was freed before it was turned on.
func (db *DB) Compact() error {
	s, ok := db.engine.(*sqlite)
	if !ok {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.script(nil, `VACUUM`); err != nil {
		return explain(err)
	}
	var blocked bool
	err := s.conn.QueryRowContext(context.Background(), `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, new(int), new(int))
	if blocked {
		return errors.New("a backup or another program is reading the database")
	}
	return err
}

// DropUpgradeCopy removes the copy from before the last upgrade if it has one of the
// conversations, and reports whether it did. The copy cannot be edited: the release that it is
// kept for would find its audit log damaged.
func (db *DB) DropUpgradeCopy(uuids []string) (bool, error) {
	s, ok := db.engine.(*sqlite)
	if !ok {
		return false, nil
	}
	file, holds := s.path+".before-upgrade", false
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	err := inspect(file, func(old *sql.DB) error {
		return old.QueryRow(`SELECT EXISTS (SELECT 1 FROM conversations WHERE uuid IN (SELECT value FROM json_each(?)))`, asJSON{uuids}).Scan(&holds)
	})
	if err != nil {
		return false, fmt.Errorf("read %s: %w", file, err)
	}
	if !holds {
		return false, nil
	}
	return true, os.Remove(file)
}
