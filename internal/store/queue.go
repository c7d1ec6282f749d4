package store

import (
	"errors"

	"github.com/chela-agent/chela/internal/turn"
)

// QueueSettings returns what /queue has set for a session.
func (r Reader) QueueSettings(key turn.SessionKey) (turn.QueueSettings, error) {
	s, err := one(r, func(s *turn.QueueSettings) []any { return []any{asJSON{s}} }, `SELECT queue FROM sessions WHERE key = ?`, key)
	if errors.Is(err, ErrNotFound) {
		return s, nil
	}
	return s, err
}

// SetQueueSettings stores the settings of a session that exists.
func (tx *Tx) SetQueueSettings(key turn.SessionKey, s turn.QueueSettings) error {
	return tx.exec(`UPDATE sessions SET queue = ? WHERE key = ?`, asJSON{s}, key)
}

// Revise replaces a request that is still queued, and reports whether it was.
func (tx *Tx) Revise(req *turn.Request) (bool, error) {
	n, err := tx.change(`UPDATE inbox SET request = ? WHERE run = ? AND status = ?`, asJSON{req}, req.Run(), turn.Queued)
	return n > 0, err
}

// Follow makes a request that is still queued end with another's turn, and reports
// whether it was.
func (tx *Tx) Follow(leader turn.RunID, req *turn.Request) (bool, error) {
	n, err := tx.change(`UPDATE inbox SET leader = ?, status = ? WHERE run = ? AND status = ?`, leader, turn.Running, req.Run(), turn.Queued)
	return n > 0, err
}

func (tx *Tx) finishFollowers(result turn.Result) error {
	followers, err := list(tx.Reader, bodyColumn[turn.Request], `SELECT request FROM inbox WHERE leader = ? AND leader <> ''`, result.Run)
	for _, req := range followers {
		result.Run = req.Run()
		err = errors.Join(err, tx.exec(`UPDATE inbox SET status = ?, reply = ?, leader = '', request = '', finished_at = ? WHERE run = ?`,
			result.Status, result.Text, tx.now, result.Run))
		RunEnding.Announce(tx, Ending{Request: &req, Result: result})
		RunEnded.Announce(tx, result)
	}
	return err
}

// ReviseRunning replaces the request of a turn that runs.
func (tx *Tx) ReviseRunning(req *turn.Request) error {
	return tx.exec(`UPDATE inbox SET request = ? WHERE run = ?`, asJSON{req}, req.Run())
}
