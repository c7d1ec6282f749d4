// Package store is Chela's database, the only truth about messages, history and
// deliveries.
//
// Reads are methods of [Reader], which both [DB] and [Tx] embed. Writes are
// methods of [Tx], so that callers commit a fact together with its consequence.
// Transactions never overlap, on one machine or many.
//
// Queries are written once, in SQLite's words. They must also pass the dialect in
// dialect.go: compare a flag with 1, and name no result column in WHERE.
package store

import (
	"database/sql"
	"errors"
)

// ErrNotFound is returned for a row that does not exist.
var ErrNotFound = errors.New("not found")

// A DB is an open database. It is safe for concurrent use.
type DB struct {
	Reader
	*writer
}

// An engine is SQLite or Postgres.
type engine interface {
	reader() runner
	// transact runs f while no other transaction does, and commits unless it fails. It
	// may undo all that f did and run it again. Unless sync is set, the commit need not be
	// on disk before the next one that is.
	transact(sync bool, f func(runner) error) error
	// script runs statements that change the schema, within transact.
	script(r runner, text string) error
	beforeUpgrade() error
	close() error
}

// A runner runs statements.
type runner interface {
	// query may call read again, for the same rows from the start.
	query(query string, args []any, read func(*sql.Rows) error) error
	// change returns how many rows it touched.
	change(query string, args []any) (int64, error)
}

func start(e engine) (*DB, error) {
	db := &DB{Reader: Reader{e.reader()}, writer: newWriter(e)}
	if err := db.migrate(migrationFiles); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close commits what is pending and closes the database.
func (db *DB) Close() error {
	if n := db.node.Load(); n != nil {
		n.leave()
	}
	db.StopWaiting()
	close(db.closing)
	<-db.closed
	return db.engine.close()
}
