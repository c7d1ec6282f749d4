package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"

	"github.com/chela-agent/chela/internal/turn"
)

// FileName is the database's name in a home folder.
const FileName = "chela.db"

// inspect opens a database beside the process that holds it, and never migrates it.
func inspect(path string, f func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", dsn(path)+"&mode=rw")
	if err != nil {
		return err
	}
	return errors.Join(f(db), db.Close())
}

// Snapshot copies the database at path, as of one commit, while it may be in use.
func Snapshot(path, to string) error {
	if err := os.WriteFile(to, nil, 0o600); err != nil {
		return err
	}
	return inspect(path, func(db *sql.DB) error {
		_, err := db.Exec(`VACUUM INTO ?`, to)
		return err
	})
}

// Verify reads the whole database at path, which may be in use, and returns its damage.
func Verify(path string) error {
	return inspect(path, func(db *sql.DB) error {
		var verdict string
		if err := db.QueryRow(`PRAGMA quick_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return fmt.Errorf("it is damaged: %s", verdict)
	})
}

// Revive prepares a snapshot for use, and returns how many turns it stopped. The
// original went on with those that were open, so resuming them would repeat commands.
// Pending approvals are denied with the reason.
func (tx *Tx) Revive(reason string) (stopped int64, err error) {
	busy, err := tx.BusySessions()
	for _, key := range busy {
		err = errors.Join(err, tx.DenyPending(key, "restore", reason, func(Approval) bool { return true }))
	}
	if err = errors.Join(err, tx.forgetHandovers(), tx.exec(`UPDATE conversations SET mirrored_entry = 0, mirror_stamp = ''`)); err != nil {
		return 0, err
	}
	return tx.change(`UPDATE inbox SET stop = 1, status = ? WHERE finished_at IS NULL AND leader = ''`, turn.Running)
}
