package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrate applies the migrations that the database lacks, in the order of their
// names and in one transaction, after copying a database that holds anything.
func (db *DB) migrate(file string, files fs.FS) error {
	ctx := context.Background()
	if _, err := db.conn.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)`); err != nil {
		return err
	}
	applied, err := list(db.reader, scalar[string], `SELECT name FROM migrations`)
	if err != nil {
		return err
	}
	pending, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		return err
	}
	for _, name := range applied {
		i := slices.Index(pending, "migrations/"+name)
		if i < 0 {
			return fmt.Errorf("a newer Chela has changed it (migration %s): upgrade Chela, or restore %s.before-upgrade", name, file)
		}
		pending = slices.Delete(pending, i, i+1)
	}
	if len(pending) == 0 {
		return nil
	}
	if len(applied) > 0 {
		if err := db.copyTo(file + ".before-upgrade"); err != nil {
			return fmt.Errorf("back up before upgrading: %w", err)
		}
	}
	return db.Update(func(tx *Tx) error {
		for _, name := range pending {
			script, err := fs.ReadFile(files, name)
			if err == nil {
				_, err = db.conn.ExecContext(ctx, string(script))
			}
			if err == nil {
				err = tx.exec(`INSERT INTO migrations (name) VALUES (?)`, path.Base(name))
			}
			if err != nil {
				return fmt.Errorf("%s failed and nothing was changed: %w", name, err)
			}
		}
		return nil
	})
}

func (db *DB) copyTo(file string) error {
	// SQLite fills an empty file, and keeps its mode.
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return err
	}
	if _, err := db.conn.ExecContext(context.Background(), `VACUUM INTO ?`, file); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	return nil
}
