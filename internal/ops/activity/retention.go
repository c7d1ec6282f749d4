package activity

import (
	"time"

	"github.com/chela-agent/chela/internal/store"
)

const (
	// retention is how long a redelivery is recognized, and a refused reply kept.
	retention  = 30 * 24 * time.Hour
	sweepEvery = time.Hour
	sweepBatch = 500
)

// Sweep makes finishing turns clear out the rows of long finished ones. Only turns
// add such rows, so an idle gateway has nothing to do and does nothing.
func Sweep(db *store.DB) {
	// This needs no lock, because only the database's one writer runs the hook.
	var next time.Time
	db.Subscribe(store.Finishing.On(func(tx *store.Tx, _ store.Ending) error {
		now := time.Now()
		if now.Before(next) {
			return nil
		}
		more, err := tx.ForgetFinished(now.Add(-retention), sweepBatch)
		if !more {
			next = now.Add(sweepEvery)
		}
		return err
	}))
}
