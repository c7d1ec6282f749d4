package store

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrate applies the migrations that the database lacks, in the order of their
// names and in one transaction, after copying a SQLite file that holds anything.
func (db *DB) migrate(files fs.FS) error {
	applied, err := list(db.Reader, scalar[string], `SELECT name FROM migrations`)
	if err == nil { // Otherwise the database is new, or the fault shows again below.
		if pending, err := pendingMigrations(files, applied); err != nil || len(pending) == 0 {
			return err
		}
	}
	if len(applied) > 0 {
		if err := db.engine.beforeUpgrade(); err != nil {
			return fmt.Errorf("back up before upgrading: %w", err)
		}
	}
	return db.Update(func(tx *Tx) error {
		if err := db.engine.script(tx.runner, `CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)`); err != nil {
			return err
		}
		applied, err := list(tx.Reader, scalar[string], `SELECT name FROM migrations`) // Another node may have been first.
		if err != nil {
			return err
		}
		pending, err := pendingMigrations(files, applied)
		for _, name := range pending {
			script, err := fs.ReadFile(files, name)
			if err == nil {
				err = db.engine.script(tx.runner, string(script))
			}
			if err == nil && path.Base(name) == "008_forgetting.sql" {
				err = tx.sealAudit()
			}
			if err == nil {
				err = tx.exec(`INSERT INTO migrations (name) VALUES (?)`, path.Base(name))
			}
			if err != nil {
				return fmt.Errorf("%s failed and nothing was changed: %w", name, err)
			}
		}
		return err
	})
}

func pendingMigrations(files fs.FS, applied []string) ([]string, error) {
	pending, err := fs.Glob(files, "migrations/*.sql")
	for _, name := range applied {
		i := slices.Index(pending, "migrations/"+name)
		if i < 0 {
			return nil, fmt.Errorf("a newer Chela has changed it (migration %s): upgrade Chela, or restore a backup such as %s.before-upgrade", name, FileName)
		}
		pending = slices.Delete(pending, i, i+1)
	}
	return pending, err
}
