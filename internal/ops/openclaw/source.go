package openclaw

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// readJSON reads a file of the source, and reports whether it could. One that is there
// and cannot be read is listed.
func (im *importer) readJSON(into any, parts ...string) bool {
	text, err := textfile.Read(im.path(parts...))
	if err == nil {
		err = codec.Unmarshal([]byte(text), into)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		im.skip(filepath.Join(parts...), "it cannot be read (%v); repair it and import again", err)
	}
	return err == nil
}

// list returns the names in a folder of the source, which need not exist.
func (im *importer) list(parts ...string) (names []string) {
	entries, err := os.ReadDir(im.path(parts...))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		im.skip(filepath.Join(parts...), "it cannot be read: %v", err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (im *importer) agentFolders() (ids []string) {
	for _, name := range im.list("agents") {
		if info, err := os.Stat(im.path("agents", name)); err == nil && info.IsDir() {
			ids = append(ids, name)
		}
	}
	return ids
}

// A database is one of OpenClaw's. A nil one is empty.
type database struct {
	*sql.DB
	name string
	skip func(what, why string, args ...any)
}

// openDatabase leaves no trace in the source, where even a reader would create files.
func (im *importer) openDatabase(parts ...string) (*database, error) {
	file, options := im.path(parts...), "?mode=ro&immutable=1"
	if !exists(file) {
		return nil, nil
	}
	// The newest commits are in the write-ahead log, which only a copy may absorb.
	if wal, err := os.Stat(file + "-wal"); err == nil && wal.Size() > 0 {
		copied := filepath.Join(im.scratch, strings.Join(parts, "-"))
		if err := errors.Join(copyFile(file, copied, 0o600), copyFile(file+"-wal", copied+"-wal", 0o600)); err != nil {
			return nil, fmt.Errorf("copy %s to read it: %w", file, err)
		}
		file, options = copied, ""
	}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(file)}).EscapedPath()+options)
	return &database{db, filepath.Join(parts...), im.skip}, err
}

func (d *database) close() {
	if d != nil {
		_ = d.Close()
	}
}

// rows returns each row of a query as text, with NULL as "". A query that fails is listed
// as what was lost by it, so that another version's schema costs only that part.
func (d *database) rows(what, query string, args ...any) [][]string {
	if d == nil {
		return nil
	}
	all, err := d.query(query, args...)
	if err != nil {
		d.skip(what+" in "+d.name, "they cannot be read: %v", err)
	}
	return all
}

func (d *database) query(query string, args ...any) (all [][]string, err error) {
	rows, err := d.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range cells {
			targets[i] = &cells[i]
		}
		err = rows.Scan(targets...)
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cell.String
		}
		all = append(all, row)
	}
	return all, errors.Join(err, rows.Err())
}

const maxUnpackedBytes = 512 << 20

func unzstd(packed string) (string, error) {
	reader, err := zstd.NewReader(strings.NewReader(packed), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return "", err
	}
	defer reader.Close()
	data, err := io.ReadAll(io.LimitReader(reader, maxUnpackedBytes+1))
	if len(data) > maxUnpackedBytes {
		return "", fmt.Errorf("it unpacks to more than %d MiB; delete that session in OpenClaw, and import again", maxUnpackedBytes>>20)
	}
	return string(data), err
}
