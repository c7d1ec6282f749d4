package schedule

import (
	"slices"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A stoppedJob is one that a turn has removed or switched off.
type stoppedJob struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Removed bool   `json:"removed,omitzero"`
}

// stoppedJobs has those of each open turn, so that its reply names them also after a question or a kill.
const stoppedJobs store.State[map[turn.RunID][]stoppedJob] = "stopped jobs"

// noteStopped keeps a job for the reply of the turn that stops it.
func noteStopped(tx *store.Tx, by Author, job stoppedJob) error {
	if by.Claim.Run == "" || by.request.Origin != turn.FromUser {
		return nil
	}
	all, err := stoppedJobs.GetOrReset(tx.Reader)
	if err != nil {
		return err
	}
	if all == nil {
		all = map[turn.RunID][]stoppedJob{}
	}
	others := slices.DeleteFunc(all[by.Claim.Run], func(other stoppedJob) bool { return other.ID == job.ID })
	all[by.Claim.Run] = append(others, job)
	return stoppedJobs.Set(tx, all)
}

// forgetStopped drops what was kept for a turn's reply, as the turn ends.
func forgetStopped(tx *store.Tx, e store.Ending) error {
	if e.Request.Origin != turn.FromUser {
		return nil
	}
	all, err := stoppedJobs.GetOrReset(tx.Reader)
	if err != nil || all[e.Run] == nil {
		return err
	}
	delete(all, e.Run)
	return stoppedJobs.Set(tx, all)
}

// stoppedLines returns a line for each job that a turn has stopped, and the rest of the jobs
// that it has changed.
func (s *Scheduler) stoppedLines(run turn.RunID, changed []record) (lines string, rest []record, err error) {
	all, err := stoppedJobs.GetOrReset(s.DB.Reader)
	for _, job := range all[run] {
		what, remedy := "Removed ", " /undo brings it back."
		if !job.Removed {
			i := slices.IndexFunc(changed, func(r record) bool { return r.ID == job.ID && !*r.Enabled })
			if i < 0 {
				continue // It has been switched on again.
			}
			changed = slices.Delete(changed, i, i+1)
			what, remedy = "Switched off ", " /undo switches it on again."
		}
		lines += "\n⏰ " + what + markdown.Literal(job.Name) + " (" + job.ID + ")."
		if s.Undo.Enabled() {
			lines += remedy
		}
	}
	return lines, changed, err
}
