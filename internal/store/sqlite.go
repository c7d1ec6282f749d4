package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	_ "modernc.org/sqlite" // This registers the driver.
)

// Open opens or creates the SQLite database at path and brings its schema up to date.
func Open(path string) (*DB, error) {
	e, err := openSQLite(path)
	var db *DB
	if err == nil {
		db, err = start(e)
	}
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", path, explain(err))
	}
	return db, nil
}

// readers is how many connections read at once. Each has a cache of its own, and needs a core.
var readers = min(max(runtime.GOMAXPROCS(0), 2), 4)

// sqlite is a database that one process has to itself.
type sqlite struct {
	path                string
	readPool, writePool *sql.DB
	conn                *sql.Conn
	reads, writes       *statements
	// writing is held through a transaction, and by what must run between two.
	writing sync.Mutex
	// unsynced says that commits are not synced for now.
	unsynced bool
}

func openSQLite(path string) (*sqlite, error) {
	// SQLite would create the file readable by everyone.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	setUp := "PRAGMA journal_mode = wal"
	if info.Size() == 0 {
		// A commit changes a few bytes in each of a dozen pages, and logs them whole. A journal
		// of an empty file would only cost three syncs.
		setUp = "PRAGMA page_size = 2048; PRAGMA journal_mode = memory; " + setUp
	}
	s := &sqlite{path: path}
	if s.writePool, err = sql.Open("sqlite", dsn(path, "synchronous(full)", "wal_autocheckpoint(2000)", "foreign_keys(on)")); err != nil {
		return nil, err
	}
	if s.conn, err = s.writePool.Conn(context.Background()); err != nil {
		return nil, errors.Join(err, s.writePool.Close())
	}
	if err := s.script(nil, setUp); err != nil {
		return nil, errors.Join(err, s.conn.Close(), s.writePool.Close())
	}
	if s.readPool, err = sql.Open("sqlite", dsn(path, "query_only(on)")); err != nil {
		return nil, errors.Join(err, s.conn.Close(), s.writePool.Close())
	}
	s.readPool.SetMaxOpenConns(readers)
	s.readPool.SetMaxIdleConns(readers)
	s.reads, s.writes = newStatements(s.readPool), newStatements(s.conn)
	return s, nil
}

func dsn(path string, pragmas ...string) string {
	query := url.Values{"_pragma": append([]string{"busy_timeout(5000)"}, pragmas...)}
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + query.Encode()
}

func (s *sqlite) reader() runner { return s.reads }

func (s *sqlite) transact(sync bool, f func(runner) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.unsynced == sync { // The log is one file, so a sync covers the commits before it too.
		if err := s.script(nil, map[bool]string{true: "PRAGMA synchronous = full", false: "PRAGMA synchronous = normal"}[sync]); err != nil {
			return err
		}
		s.unsynced = !sync
	}
	if _, err := s.writes.change("BEGIN IMMEDIATE", nil); err != nil {
		return err
	}
	err := f(s.writes)
	if err == nil {
		_, err = s.writes.change("COMMIT", nil)
	}
	if err != nil {
		_, _ = s.writes.change("ROLLBACK", nil) // After a full disk, SQLite has already rolled back.
	}
	return err
}

func (s *sqlite) script(_ runner, text string) error {
	_, err := s.conn.ExecContext(context.Background(), text)
	return err
}

func (s *sqlite) beforeUpgrade() error {
	// SQLite fills an empty file, and keeps its mode.
	file := s.path + ".before-upgrade"
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return err
	}
	if _, err := s.conn.ExecContext(context.Background(), `VACUUM INTO ?`, file); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	return nil
}

// Rest drops the database's caches.
func (db *DB) Rest() {
	if s, ok := db.engine.(*sqlite); ok {
		s.readPool.SetMaxIdleConns(1)
		s.readPool.SetMaxIdleConns(readers)
		_, _ = s.readPool.Exec("PRAGMA shrink_memory") // A cache that stays does no harm.
		_ = db.UpdateUnsynced(func(*Tx) error { return s.script(nil, "PRAGMA shrink_memory") })
	}
}

func (s *sqlite) close() error {
	return errors.Join(s.writes.release(), s.conn.Close(), s.readPool.Close(), s.writePool.Close())
}

// statements prepares each query once. Queries are constants, which bounds it.
type statements struct {
	source preparer
	mu     sync.Mutex
	cache  map[string]*sql.Stmt
}

type preparer interface {
	PrepareContext(context.Context, string) (*sql.Stmt, error)
}

func newStatements(source preparer) *statements {
	return &statements{source: source, cache: map[string]*sql.Stmt{}}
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
	return stmt, explain(err)
}

func (s *statements) query(query string, args []any, read func(*sql.Rows) error) error {
	stmt, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return explain(err)
	}
	return explain(errors.Join(read(rows), rows.Err(), rows.Close()))
}

func (s *statements) change(query string, args []any) (int64, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, explain(err)
	}
	return result.RowsAffected()
}

func (s *statements) release() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stmt := range s.cache {
		err = errors.Join(err, stmt.Close())
	}
	return err
}
