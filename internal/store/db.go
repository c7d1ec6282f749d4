// Package store is Chela's database, the only truth about messages, history and
// deliveries.
//
// Reads are methods of [Reader], which both [DB] and [Tx] embed. Writes are
// methods of [Tx], so that callers commit a fact together with its consequence.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver
)

// ErrNotFound is returned for a row that does not exist.
var ErrNotFound = errors.New("not found")

// A DB is an open database. It is safe for concurrent use.
type DB struct {
	Reader
	*writer
	readPool, writePool *sql.DB
	isView              bool
}

// Open opens or creates the database at path and brings its schema up to date.
func Open(path string) (*DB, error) {
	db, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	return db, nil
}

func open(path string) (*DB, error) {
	// SQLite would create the file readable by everyone.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	writePool, err := sql.Open("sqlite", dsn(path, "journal_mode(wal)", "synchronous(full)", "foreign_keys(on)"))
	if err != nil {
		return nil, err
	}
	conn, err := writePool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, writePool.Close())
	}
	readPool, err := sql.Open("sqlite", dsn(path, "query_only(on)"))
	if err != nil {
		return nil, errors.Join(err, conn.Close(), writePool.Close())
	}
	readPool.SetMaxOpenConns(4)
	readPool.SetMaxIdleConns(4)
	db := &DB{Reader: newReader(readPool), writer: newWriter(conn), readPool: readPool, writePool: writePool}
	if err := db.migrate(path, migrationFiles); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func dsn(path string, pragmas ...string) string {
	query := url.Values{"_pragma": append([]string{"busy_timeout(5000)"}, pragmas...)}
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + query.Encode()
}

// Close commits what is pending and closes the database.
func (db *DB) Close() error {
	return errors.Join(db.stop(), db.readPool.Close(), db.writePool.Close())
}
