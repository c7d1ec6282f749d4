package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// StartBackground records a command that outlives its call, with the event that its
// session gets if the command is lost in a restart.
func (tx *Tx) StartBackground(id string, lost *turn.Request) error {
	return tx.exec(`INSERT INTO background_jobs (id, request) VALUES (?, ?)`, id, asJSON{lost})
}

// EndBackground forgets a command, and publishes its event unless that is nil.
func (tx *Tx) EndBackground(id string, event *turn.Request) error {
	if err := tx.exec(`DELETE FROM background_jobs WHERE id = ?`, id); err != nil || event == nil {
		return err
	}
	return tx.Publish(event)
}

// ReportLostBackground tells the sessions of the commands that died with an earlier process.
func (db *DB) ReportLostBackground() error {
	type row struct {
		id   string
		lost turn.Request
	}
	rows, err := list(db.Reader, func(r *row) []any { return []any{&r.id, asJSON{&r.lost}} }, `SELECT id, request FROM background_jobs ORDER BY id`)
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i].lost.Time = time.Now()
		err = db.Update(func(tx *Tx) error { return tx.EndBackground(rows[i].id, &rows[i].lost) })
	}
	return err
}
