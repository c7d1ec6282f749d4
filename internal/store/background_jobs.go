package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// StartBackground records a command that outlives its call, with the event that its
// session gets if the command is lost in a restart.
func (tx *Tx) StartBackground(id string, in turn.ConversationID, lost *turn.Request) error {
	return tx.exec(`INSERT INTO background_jobs (id, conversation, request, node) VALUES (?, ?, ?, ?)`, id, in, asJSON{lost}, tx.w.self())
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
	if some, err := one(db.Reader, scalar[bool], `SELECT EXISTS (SELECT 1 FROM background_jobs)`); !some {
		return err
	}
	return db.Update((*Tx).reportLostBackground)
}

func (tx *Tx) reportLostBackground() error {
	type row struct {
		id      string
		event   turn.Request
		damaged bool
	}
	lost, err := list(tx.Reader, func(r *row) []any { return []any{&r.id, orDamaged{&r.event, &r.damaged}} },
		`SELECT id, request FROM background_jobs WHERE node NOT IN (SELECT id FROM nodes)`)
	for _, job := range lost {
		// A damaged row names no session to tell. It stays for [Reader.DamagedRows] to report.
		if err == nil && !job.damaged {
			job.event.Time = time.Now()
			err = tx.EndBackground(job.id, &job.event)
		}
	}
	return err
}
