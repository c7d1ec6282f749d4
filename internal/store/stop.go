package store

import (
	"slices"

	"github.com/chela-agent/chela/internal/turn"
)

// Stop drops the session's queued requests and asks its current turn to end. It
// returns how many runs that affects.
func (tx *Tx) Stop(key turn.SessionKey, who string) (int, error) {
	stopped, err := tx.StopRuns(key, who, "")
	return len(stopped), err
}

// StopRuns is [Tx.Stop] for one run, or for all if only is empty. It returns them.
func (tx *Tx) StopRuns(key turn.SessionKey, who string, only turn.RunID) ([]Work, error) {
	if err := Interrupting.run(tx, Interruption{key, who, only}); err != nil {
		return nil, err
	}
	open, err := tx.OpenWork(key)
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(w Work) bool { return turn.Is[turn.Note](&w.Request) || only != "" && w.Claim.Run != only })
	for _, w := range slices.Backward(open) {
		if err := tx.stop(&w); err != nil {
			return nil, err
		}
	}
	return open, nil
}

// StopRun is [Tx.Stop] for one of a session's runs, and reports whether that was open.
func (tx *Tx) StopRun(key turn.SessionKey, run turn.RunID, who string) (bool, error) {
	if err := Interrupting.run(tx, Interruption{key, who, run}); err != nil {
		return false, err
	}
	open, err := tx.OpenWork(key)
	if i := slices.IndexFunc(open, func(w Work) bool { return w.Claim.Run == run }); i >= 0 {
		return true, tx.stop(&open[i])
	}
	return false, err
}

func (tx *Tx) stop(w *Work) error {
	if w.Status == turn.Queued {
		return tx.Finish(&w.Request, turn.Stopped, turn.Outcome{})
	}
	// The turn ends itself, so that each of its tool calls gets a result.
	StopAsked.Announce(tx, w.Claim.Run)
	WorkReady.Announce(tx, w.Request.Session)
	return tx.exec(`UPDATE inbox SET stop = 1, status = ? WHERE run = ?`, turn.Running, w.Claim.Run)
}

// StopBackground asks whatever a session has left running between turns to end.
func (tx *Tx) StopBackground(key turn.SessionKey) error {
	SessionStopped.Announce(tx, key)
	return Stopping.run(tx, key)
}

// StoppingRuns lists the open runs that have been asked to end.
func (r Reader) StoppingRuns() ([]turn.RunID, error) {
	return list(r, scalar[turn.RunID], `SELECT run FROM inbox WHERE finished_at IS NULL AND stop = 1`)
}
