package index

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chela-agent/chela/internal/store"
)

// Paths and texts are bytes, since Postgres's text holds neither NUL nor broken UTF-8.
const postgresSchema = `
DROP TABLE IF EXISTS memory_queries, memory_vectors, memory_chunks, memory_documents, memory_indexes;
CREATE TABLE memory_indexes (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text COLLATE "C" NOT NULL UNIQUE, revision bigint NOT NULL DEFAULT 0,
  chunks bigint NOT NULL DEFAULT 0, terms bigint NOT NULL DEFAULT 0, space text NOT NULL DEFAULT '', dimensions integer NOT NULL DEFAULT 0);
CREATE TABLE memory_documents (
  home bigint REFERENCES memory_indexes ON DELETE CASCADE, path bytea, stamp text NOT NULL, PRIMARY KEY (home, path));
CREATE TABLE memory_chunks (
  home bigint REFERENCES memory_indexes ON DELETE CASCADE, id bigint GENERATED ALWAYS AS IDENTITY, path bytea NOT NULL,
  first bigint NOT NULL, last bigint NOT NULL, day text NOT NULL, untrusted boolean NOT NULL, length integer NOT NULL,
  text bytea NOT NULL, terms text NOT NULL, words tsvector NOT NULL, PRIMARY KEY (home, id));
CREATE INDEX ON memory_chunks (home, path);
CREATE INDEX memory_words ON memory_chunks USING gin (words) WITH (gin_pending_list_limit = 512);
CREATE TABLE memory_vectors (
  home bigint, id bigint, vector real[], PRIMARY KEY (home, id), FOREIGN KEY (home, id) REFERENCES memory_chunks ON DELETE CASCADE);
CREATE INDEX ON memory_vectors (home, id) WHERE vector IS NULL;
CREATE TABLE memory_queries (
  home bigint REFERENCES memory_indexes ON DELETE CASCADE, digest bytea, id bigint GENERATED ALWAYS AS IDENTITY,
  vector bytea NOT NULL, PRIMARY KEY (home, digest));`

const (
	schemaVersion  = `coalesce(obj_description(to_regclass('memory_indexes'), 'pg_class'), '')`
	undefinedTable = "42P01"
)

// errConcurrentUpdate says that another process has changed an index since it was opened.
var errConcurrentUpdate = errors.New("the index has changed")

// Postgres keeps indexes in tables that nodes share. No node holds a lock between its
// transactions: a change counts only if the index's revision is still the one it saw.
type Postgres struct {
	DB *store.Side
	// pgvector is the extension's schema, or "" without it, once that is known.
	pgvector atomic.Pointer[string]
}

// A postgresIndex is one open index.
type postgresIndex struct {
	*Postgres
	id, revision int64
	space        string
}

// Where implements [Home].
func (p *Postgres) Where(name string) string { return "postgres:" + name }

// With implements [Home]. Each time that f begins again, another process has got further.
func (p *Postgres) With(name string, f func(*Index) error) error {
	for {
		err := p.withTables(func() error {
			x, err := p.open(name)
			if err != nil {
				return err
			}
			return f(&Index{x})
		})
		if !errors.Is(err, errConcurrentUpdate) {
			return err
		}
	}
}

// Glance implements [Home].
func (p *Postgres) Glance(name string, f func(*Index) error) error {
	found, err := list(p, scalar[int64], `SELECT id FROM memory_indexes WHERE name = $1`, name)
	if len(found) == 0 {
		return cmp.Or(err, sql.ErrNoRows)
	}
	return f(&Index{&postgresIndex{Postgres: p, id: found[0]}})
}

// Has implements [Home].
func (p *Postgres) Has(name string) (bool, error) {
	err := p.Glance(name, func(*Index) error { return nil })
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Code == undefinedTable || errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Remove implements [Home].
func (p *Postgres) Remove(name string) error {
	return p.withTables(func() error { return p.exec(`DELETE FROM memory_indexes WHERE name = $1`, name) })
}

// Recall implements [Home].
func (p *Postgres) Recall(group string) (names []string, err error) {
	err = p.withTables(func() error {
		names, err = list(p, scalar[string], `
			UPDATE memory_indexes SET revision = revision + 1
			WHERE id IN (SELECT id FROM memory_indexes WHERE starts_with(name, $1) ORDER BY id FOR NO KEY UPDATE) RETURNING name`, group+"/")
		return err
	})
	return names, err
}

// withTables makes the tables anew if f finds them missing or of another version.
func (p *Postgres) withTables(f func() error) error {
	err := f()
	if server, ok := errors.AsType[*pgconn.PgError](err); !errors.Is(err, errOtherVersion) && (!ok || server.Code != undefinedTable) {
		return err
	}
	err = p.transact(func(t *transaction) {
		t.exec(`SELECT pg_advisory_xact_lock(hashtext('chela memory ' || current_schema()))`)
		// Another node may have made the tables first.
		var whole bool
		t.scan([]any{&whole}, `SELECT count(*) = 5 AND `+schemaVersion+` = $1 FROM pg_tables WHERE schemaname = current_schema()
			AND tablename IN ('memory_indexes', 'memory_documents', 'memory_chunks', 'memory_vectors', 'memory_queries')`, strconv.Itoa(version))
		if !whole {
			t.exec(fmt.Sprintf("%s COMMENT ON TABLE memory_indexes IS '%d'", postgresSchema, version))
		}
	})
	if err != nil {
		return fmt.Errorf("make the tables of the memory index: %w", err)
	}
	return f()
}

func (p *Postgres) open(name string) (*postgresIndex, error) {
	var found string
	rows, err := list(p, func(x *postgresIndex) []any { return []any{&x.id, &x.revision, &x.space, &found} },
		`SELECT id, revision, space, `+schemaVersion+` FROM memory_indexes WHERE name = $1`, name)
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		if err := p.exec(`INSERT INTO memory_indexes (name) VALUES ($1) ON CONFLICT DO NOTHING`, name); err != nil {
			return nil, err
		}
		return p.open(name)
	case found != strconv.Itoa(version):
		return nil, errOtherVersion
	}
	rows[0].Postgres = p
	return &rows[0], nil
}

func (p *Postgres) query(query string, args []any, read func(*sql.Rows) error) error {
	return p.DB.Do(func(ctx context.Context, db *sql.DB) error { return readRows(ctx, db, query, args, read) })
}

func (p *Postgres) exec(query string, args ...any) error {
	return p.query(query, args, func(*sql.Rows) error { return nil })
}

// A transaction does nothing more after its first error.
type transaction struct {
	ctx context.Context
	tx  *sql.Tx
	err error
}

func (p *Postgres) transact(f func(*transaction)) error {
	return p.DB.Do(func(ctx context.Context, db *sql.DB) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		t := &transaction{ctx: ctx, tx: tx}
		f(t)
		if t.err != nil {
			return errors.Join(t.err, tx.Rollback())
		}
		return tx.Commit()
	})
}

func (t *transaction) exec(query string, args ...any) {
	if t.err == nil {
		_, t.err = t.tx.ExecContext(t.ctx, query, args...)
	}
}

// scan takes a missing row for the work of another process.
func (t *transaction) scan(into []any, query string, args ...any) {
	if t.err != nil {
		return
	}
	t.err = t.tx.QueryRowContext(t.ctx, query, args...).Scan(into...)
	if errors.Is(t.err, sql.ErrNoRows) {
		t.err = errConcurrentUpdate
	}
}

func (x *postgresIndex) Size() (Size, error) {
	sizes, err := list(x, func(s *Size) []any { return []any{&s.Documents, &s.Chunks, &s.Embedded} }, `
		SELECT (SELECT count(*) FROM memory_documents WHERE home = $1), count(*), count(vector) FROM memory_vectors WHERE home = $1`, x.id)
	if err != nil {
		return Size{}, err
	}
	return sizes[0], nil
}

// Compact leaves the work to Postgres's own vacuum.
func (x *postgresIndex) Compact() error { return nil }

// Tidy does too.
func (x *postgresIndex) Tidy() error { return nil }

func (x *postgresIndex) stamps() ([][2]string, error) {
	return list(x, pair, `SELECT path, stamp FROM memory_documents WHERE home = $1`, x.id)
}

func (x *postgresIndex) chunksOf(path string) ([]Chunk, error) {
	return list(x, chunkColumns, `SELECT `+chunkFields+` FROM memory_chunks c WHERE home = $1 AND path = $2 ORDER BY id`, x.id, []byte(path))
}

func (x *postgresIndex) Chunks(ids []int64) ([]Chunk, error) {
	return list(x, chunkColumns, `SELECT `+chunkFields+` FROM memory_chunks c WHERE home = $1 AND id = ANY ($2)`, x.id, ids)
}

// places are the columns of chunks that can change while their text does not.
type places struct {
	first, last []int
	day         []string
	untrusted   []bool
}

func (p *places) add(c Chunk) {
	p.first, p.last, p.day, p.untrusted = append(p.first, c.First), append(p.last, c.Last), append(p.day, string(c.Written)), append(p.untrusted, c.Untrusted)
}

func (x *postgresIndex) commit(e edit) error {
	var (
		added, moved         places
		paths, texts, docs   [][]byte
		terms, words, stamps []string
		lengths              []int
		ids                  []int64
		length               int
	)
	for _, c := range e.added {
		added.add(c.Chunk)
		lexemes := make([]string, len(c.terms))
		for i, text := range c.terms {
			lexemes[i] = x.lexeme(text)
		}
		paths, texts, lengths = append(paths, []byte(c.Path)), append(texts, []byte(c.Text)), append(lengths, c.length)
		terms, words, length = append(terms, strings.Join(c.terms, " ")), append(words, strings.Join(lexemes, " ")), length+c.length
	}
	for _, c := range e.moved {
		moved.add(c)
		ids = append(ids, c.ID)
	}
	for path, stamp := range e.stamps {
		docs, stamps = append(docs, []byte(path)), append(stamps, stamp)
	}
	var revision int64
	err := x.transact(func(t *transaction) {
		t.scan([]any{&revision}, `UPDATE memory_indexes SET revision = revision + 1 WHERE id = $1 AND revision = $2 RETURNING revision`, x.id, x.revision)
		t.exec(`
			WITH added AS (
				INSERT INTO memory_chunks (home, path, first, last, day, untrusted, length, text, terms, words)
				SELECT $1, path, first, last, day, untrusted, length, text, terms, words::tsvector
				FROM unnest($2::bytea[], $3::bigint[], $4::bigint[], $5::text[], $6::boolean[], $7::integer[], $8::bytea[], $9::text[], $10::text[])
					AS c (path, first, last, day, untrusted, length, text, terms, words) RETURNING home, id)
			INSERT INTO memory_vectors (home, id) SELECT home, id FROM added`,
			x.id, paths, added.first, added.last, added.day, added.untrusted, lengths, texts, terms, words)
		t.exec(`
			UPDATE memory_chunks c SET first = m.first, last = m.last, day = m.day, untrusted = m.untrusted
			FROM unnest($2::bigint[], $3::bigint[], $4::bigint[], $5::text[], $6::boolean[]) AS m (id, first, last, day, untrusted)
			WHERE c.home = $1 AND c.id = ANY ($2) AND c.id = m.id`, x.id, ids, moved.first, moved.last, moved.day, moved.untrusted)
		t.exec(`
			WITH gone AS (DELETE FROM memory_chunks WHERE home = $1 AND id = ANY ($2) RETURNING length)
			UPDATE memory_indexes SET chunks = chunks + $3 - (SELECT count(*) FROM gone), terms = terms + $4 - (SELECT coalesce(sum(length), 0) FROM gone)
			WHERE id = $1`, x.id, e.gone, len(e.added), length)
		t.exec(`DELETE FROM memory_documents WHERE home = $1 AND path = ANY ($2)`, x.id, docs)
		t.exec(`INSERT INTO memory_documents SELECT $1, * FROM unnest($2::bytea[], $3::text[]) AS d (path, stamp) WHERE stamp <> ''`, x.id, docs, stamps)
	})
	if err == nil {
		x.revision = revision
	}
	return err
}
