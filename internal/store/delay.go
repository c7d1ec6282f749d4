package store

import (
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Delay is what is known of a turn's wait for a model's service, or of its subagent's.
type Delay struct {
	// Until is when the wait is next heard of. After that it is over.
	Until time.Time `json:"until,omitzero"`
	// Provider is the service that is waited for, and Notice what people are told.
	Provider string `json:"provider,omitzero"`
	Notice   string `json:"notice,omitzero"`
	// Told holds the chats that have heard of it.
	Told []chat.Address `json:"told,omitempty"`
	// CostlyTries counts the failed tries that the service may have charged for.
	CostlyTries int `json:"costlyTries,omitzero"`
}

// SetDelay records a run's delay.
func (tx *Tx) SetDelay(run turn.RunID, d Delay) error {
	return tx.exec(`UPDATE inbox SET delay = ? WHERE run = ?`, asJSON{d}, run)
}

// Postpone is [Tx.Suspend] for a turn whose model's service is down. It runs again by itself at retryAt.
func (tx *Tx) Postpone(run turn.RunID, since, retryAt time.Time) error {
	if err := tx.Suspend(run); err != nil {
		return err
	}
	return tx.exec(`UPDATE inbox SET outage_since = ?, retry_at = ? WHERE run = ?`, since.UnixMilli(), retryAt.UnixMilli(), run)
}
