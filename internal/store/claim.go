package store

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// ErrFenced is returned to a turn that no longer holds its claim.
var ErrFenced = errors.New("the turn has ended or was taken over")

// Work is a claimed request.
type Work struct {
	Request turn.Request
	Claim   turn.Claim
	Status  turn.Status
	// Stalls counts the claims that ended without the journal having moved.
	Stalls int
	// Stop says that the user has asked for the turn to end.
	Stop bool
	// OutageSince is when it first had to wait for its model's service, and RetryAt when a
	// [turn.Waiting] one tries that again. Both are zero otherwise.
	OutageSince, RetryAt time.Time
	Delay                Delay
	// Claimed is set by [Tx.Claim], except among nodes, which have yet to fetch their files.
	Claimed time.Time
	// holder is the living node that has claimed it, if any has.
	holder string
}

func workColumns(w *Work) []any {
	return []any{asJSON{&w.Request}, &w.Claim.Run, &w.Claim.Conversation, &w.Claim.Fence, &w.Status, &w.Stalls, &w.Stop, asTime{&w.OutageSince}, asTime{&w.RetryAt}, asJSON{&w.Delay}, &w.holder}
}

const selectOpenWork = `SELECT request, run, conversation, fence, status, stalls, stop, outage_since, retry_at, delay,
		coalesce((SELECT id FROM nodes WHERE id = inbox.node), '')
	FROM inbox
	WHERE inbox.session = ? AND finished_at IS NULL AND leader = '' ORDER BY inbox.id`

// OpenWork returns all of the session's open requests, oldest first.
func (r Reader) OpenWork(key turn.SessionKey) ([]Work, error) {
	return list(r, workColumns, selectOpenWork, key)
}

// NextWork is [Reader.OpenWork] for no more requests than one turn may take.
func (r Reader) NextWork(key turn.SessionKey) ([]Work, error) {
	return list(r, workColumns, selectOpenWork+` LIMIT 128`, key)
}

// NoteStalls records w.Stalls.
func (tx *Tx) NoteStalls(w *Work) error {
	return tx.exec(`UPDATE inbox SET stalls = ? WHERE run = ?`, w.Stalls, w.Claim.Run)
}

// Claim marks w as running and fences off every earlier claim on it.
func (tx *Tx) Claim(w *Work) error {
	w.Status = turn.Running
	w.Claim.Fence++
	if tx.w.self() == "" {
		w.Claimed = time.Now()
	}
	return tx.exec(`UPDATE inbox SET status = ?, fence = ?, stalls = ?, node = ?, retry_at = NULL, started_at = coalesce(started_at, ?) WHERE run = ?`,
		w.Status, w.Claim.Fence, w.Stalls, tx.w.self(), tx.now, w.Claim.Run)
}

// HeldElsewhere reports whether another node is running w.
func (db *DB) HeldElsewhere(w *Work) bool { return w.holder != "" && w.holder != db.self() }

// LetGo leaves an unfinished turn to whichever node gets to it.
func (tx *Tx) LetGo(w *Work) error {
	if tx.w.self() == "" {
		return nil
	}
	WorkReady.Announce(tx, w.Request.Session)
	return tx.exec(`UPDATE inbox SET node = '' WHERE run = ?`, w.Claim.Run)
}

// Advance is [DB.Update] for a running turn. It fails with [ErrFenced] unless the
// claim still holds, and notes that the journal has moved. It waits out a full disk or a
// locked file, since what the turn has to store would else be paid for or done again.
func (db *DB) Advance(claim turn.Claim, f func(*Tx) error) error {
	return db.retry(db.Update, under(claim, f))
}

// AdvanceUnsynced is to [DB.Advance] what [DB.UpdateUnsynced] is to [DB.Update].
func (db *DB) AdvanceUnsynced(claim turn.Claim, f func(*Tx) error) error {
	return db.retry(db.UpdateUnsynced, under(claim, f))
}

func under(claim turn.Claim, f func(*Tx) error) func(*Tx) error {
	return func(tx *Tx) error {
		held, err := tx.change(`UPDATE inbox SET stalls = 0 WHERE run = ? AND fence = ? AND node = ? AND finished_at IS NULL`, claim.Run, claim.Fence, tx.w.self())
		if err != nil {
			return err
		}
		if held == 0 {
			return ErrFenced
		}
		return f(tx)
	}
}

// Suspend makes a running turn wait for [Tx.Resume]. It fails with
// [turn.ErrStopped] for one that has been told to stop.
func (tx *Tx) Suspend(run turn.RunID) error {
	suspended, err := tx.change(`UPDATE inbox SET status = ?, outage_since = NULL WHERE run = ? AND stop = 0`, turn.Waiting, run)
	if err == nil && suspended == 0 {
		return turn.ErrStopped
	}
	return err
}

// Resume lets a waiting turn run again.
func (tx *Tx) Resume(run turn.RunID, key turn.SessionKey) error {
	WorkReady.Announce(tx, key)
	return tx.exec(`UPDATE inbox SET status = ? WHERE run = ? AND status = ?`, turn.Running, run, turn.Waiting)
}
