package index

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
	_ "modernc.org/sqlite/vec" // This provides vec_distance_cosine.

	"github.com/chela-agent/chela/internal/base/codec"
)

const fileSchema = `
CREATE TABLE documents (path TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE chunks (
  id INTEGER PRIMARY KEY, path TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
  day TEXT NOT NULL, untrusted INTEGER NOT NULL, length INTEGER NOT NULL,
  embedded INTEGER NOT NULL DEFAULT 0, text TEXT NOT NULL);
CREATE INDEX chunks_by_path ON chunks (path);
CREATE INDEX chunks_unembedded ON chunks (id) WHERE embedded = 0;
CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = ascii);
CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE queries (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, vector BLOB NOT NULL);
CREATE TABLE summary (chunks INTEGER NOT NULL, terms INTEGER NOT NULL, space TEXT NOT NULL, dimensions INTEGER NOT NULL);
INSERT INTO summary VALUES (0, 0, '', 0);
CREATE TRIGGER chunk_added AFTER INSERT ON chunks BEGIN
  UPDATE summary SET chunks = chunks + 1, terms = terms + new.length;
END;
CREATE TRIGGER chunk_removed AFTER DELETE ON chunks BEGIN
  UPDATE summary SET chunks = chunks - 1, terms = terms - old.length;
  DELETE FROM words WHERE rowid = old.id;
  DELETE FROM vectors WHERE id = old.id;
END;`

// Files keeps each index in a SQLite file, beneath the folder that it names.
type Files string

const fileSuffix = ".sqlite"

// Where implements [Home].
func (dir Files) Where(name string) string { return filepath.Join(string(dir), name+fileSuffix) }

// With implements [Home].
func (dir Files) With(name string, f func(*Index) error) error {
	err := withFile(dir.Where(name), f)
	if damaged(err) {
		if err = dir.Remove(name); err == nil {
			err = withFile(dir.Where(name), f)
		}
	}
	return err
}

// Glance implements [Home].
func (dir Files) Glance(name string, f func(*Index) error) error {
	// Nothing writes while a name is in use, so SQLite need take no locks.
	db, err := openFile(dir.Where(name), "mode=ro&immutable=1")
	if err != nil {
		return err
	}
	return errors.Join(f(&Index{file{db}}), db.Close())
}

// Has implements [Home].
func (dir Files) Has(name string) (bool, error) {
	_, err := os.Stat(dir.Where(name))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Remove implements [Home].
func (dir Files) Remove(name string) error {
	return errors.Join(os.RemoveAll(dir.Where(name)+"-journal"), os.RemoveAll(dir.Where(name)))
}

// Recall implements [Home].
func (dir Files) Recall(group string) (names []string, err error) {
	// The folder does not exist until the first search.
	files, _ := os.ReadDir(filepath.Join(string(dir), group))
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), fileSuffix); ok {
			names = append(names, group+"/"+name)
		}
	}
	return names, nil
}

// A file is one open index.
type file struct{ db *sql.DB }

func damaged(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()&0xff == sqlite3.SQLITE_CORRUPT || e.Code() == sqlite3.SQLITE_NOTADB
	}
	return errors.Is(err, errOtherVersion)
}

func openFile(path, options string) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+options)
}

func withFile(path string, f func(*Index) error) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	db, err := openFile(path, "_pragma=secure_delete(on)&_pragma=synchronous(normal)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	db.SetMaxOpenConns(1)
	var found int
	if err := db.QueryRow(`PRAGMA user_version`).Scan(&found); err != nil {
		return err
	}
	switch found {
	case version:
	case 0:
		if _, err := db.Exec(fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", fileSchema, version)); err != nil {
			return err
		}
	default:
		return errOtherVersion
	}
	return f(&Index{file{db}})
}

// atomically runs f in a transaction, which the only connection makes implicit.
func (x file) atomically(f func() error) error {
	if err := x.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	if err := f(); err != nil {
		return errors.Join(err, x.exec(`ROLLBACK`))
	}
	return x.exec(`COMMIT`)
}

func (x file) exec(query string, args ...any) error {
	_, err := x.db.Exec(query, args...)
	return err
}

// An idList is an argument for json_each.
type idList []int64

func (l idList) Value() (driver.Value, error) {
	data, err := codec.Marshal([]int64(l))
	return string(data), err
}

func (x file) Size() (s Size, err error) {
	err = x.db.QueryRow(`SELECT (SELECT count(*) FROM documents), chunks, (SELECT count(*) FROM vectors) FROM summary`).Scan(&s.Documents, &s.Chunks, &s.Embedded)
	return s, err
}

func (x file) query(query string, args []any, read func(*sql.Rows) error) error {
	return readRows(context.Background(), x.db, query, args, read)
}

func (x file) stamps() ([][2]string, error) {
	return list(x, pair, `SELECT path, stamp FROM documents`)
}

// Compact also wipes the words of removed chunks, which linger unfindable. Its time grows
// with the index.
func (x file) Compact() error { return x.exec(`INSERT INTO words (words) VALUES ('optimize')`) }

// Tidy merges up to 200 pages of the words' segments, each of which every search has to open.
func (x file) Tidy() error { return x.exec(`INSERT INTO words (words, rank) VALUES ('merge', -200)`) }

func (x file) chunksOf(path string) ([]Chunk, error) {
	return list(x, chunkColumns, `SELECT `+chunkFields+` FROM chunks c WHERE path = ? ORDER BY id`, path)
}

func (x file) Chunks(ids []int64) ([]Chunk, error) {
	return list(x, chunkColumns, `SELECT `+chunkFields+` FROM chunks c WHERE id IN (SELECT value FROM json_each(?))`, idList(ids))
}

func (x file) commit(e edit) error {
	return x.atomically(func() (err error) {
		for i := 0; i < len(e.added) && err == nil; i++ {
			c := e.added[i]
			// OR FAIL needs no savepoint, at which FTS5 would write a segment for each chunk.
			err = errors.Join(
				x.exec(`INSERT OR FAIL INTO chunks (path, first, last, day, untrusted, length, text) VALUES (?, ?, ?, ?, ?, ?, ?)`,
					c.Path, c.First, c.Last, c.Written, c.Untrusted, c.length, c.Text),
				x.exec(`INSERT INTO words (rowid, terms) VALUES (last_insert_rowid(), ?)`, strings.Join(c.terms, " ")))
		}
		for i := 0; i < len(e.moved) && err == nil; i++ {
			c := e.moved[i]
			err = x.exec(`UPDATE chunks SET first = ?, last = ?, day = ?, untrusted = ? WHERE id = ?`, c.First, c.Last, c.Written, c.Untrusted, c.ID)
		}
		if e.gone != nil && err == nil {
			// One statement deletes them all, since FTS5 writes a segment for each statement.
			err = x.exec(`DELETE FROM chunks WHERE id IN (SELECT value FROM json_each(?))`, idList(e.gone))
		}
		for path, stamp := range e.stamps {
			switch {
			case err != nil:
			case stamp == "":
				err = x.exec(`DELETE FROM documents WHERE path = ?`, path)
			default:
				err = x.exec(`INSERT OR REPLACE INTO documents VALUES (?, ?)`, path, stamp)
			}
		}
		return err
	})
}
