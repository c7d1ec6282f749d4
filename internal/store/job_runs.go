package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A JobRun is one firing of a job.
type JobRun struct {
	Job string `json:"jobId"`
	// Name is the job's at that time. Old runs have none.
	Name    string     `json:"jobName,omitzero"`
	Run     turn.RunID `json:"runId"`
	Status  string     `json:"status"`
	Summary string     `json:"summary"`
	// Delivery is "none", "pending", "delivered" or "failed". A text that failed becomes "shown"
	// at its reader's next contact.
	Delivery      string `json:"deliveryStatus"`
	DeliveryError string `json:"deliveryError,omitzero"`
	DueMs         int64  `json:"dueAtMs"`
	StartedMs     int64  `json:"runAtMs"`
	FinishedMs    int64  `json:"ts,omitzero"`
}

const selectJobRun = `
	SELECT job, name, r.run, status, summary,
		CASE WHEN shown_by <> '' THEN 'shown' WHEN r.unsent <> '' THEN 'failed' WHEN sent = 0 THEN 'none'
			WHEN o.id IS NULL THEN 'delivered' WHEN o.failed_at IS NULL THEN 'pending' ELSE 'failed' END,
		CASE WHEN r.unsent <> '' THEN 'no chat is connected' ELSE coalesce(o.error, '') END, due_at, started_at, coalesce(finished_at, 0)
	FROM job_runs r LEFT JOIN outbox o ON o.id = (SELECT max(id) FROM outbox WHERE run = r.run) `

func jobRunColumns(r *JobRun) []any {
	return []any{&r.Job, &r.Name, &r.Run, &r.Status, &r.Summary, &r.Delivery, &r.DeliveryError, &r.DueMs, &r.StartedMs, &r.FinishedMs}
}

// JobRun returns the firing that a run belongs to, or [ErrNotFound].
func (r Reader) JobRun(run turn.RunID) (JobRun, error) {
	return one(r, jobRunColumns, selectJobRun+`WHERE r.run = ?`, run)
}

// JobRuns returns the runs of a job, or of all for "", newest first.
func (r Reader) JobRuns(job string, limit int) ([]JobRun, error) {
	return list(r, jobRunColumns, selectJobRun+`WHERE `+matching("job", job)+` ORDER BY r.id DESC LIMIT ?`, job, limit)
}

// JobRunsOf returns the runs of a user's jobs, newest first. An old run names no user, and is that of its job's.
func (r Reader) JobRunsOf(user string, limit int) ([]JobRun, error) {
	return list(r, jobRunColumns, selectJobRun+`WHERE r.user_id = ? OR r.user_id = '' AND job IN (SELECT j.id FROM jobs j WHERE j.user_id = ?) ORDER BY r.id DESC LIMIT ?`, user, user, limit)
}

const (
	keptJobRuns = 200
	// removedJobLife is how long the runs of a job outlive it.
	removedJobLife = 30 * 24 * time.Hour
)

// AddJobRun records a firing, and forgets the oldest ones.
func (tx *Tx) AddJobRun(job, name, user string, run turn.RunID, dueMs int64) error {
	err := tx.exec(`
		DELETE FROM job_runs WHERE job = ? AND finished_at IS NOT NULL AND
			id <= (SELECT id FROM job_runs WHERE job = ? ORDER BY id DESC LIMIT 1 OFFSET ?)`, job, job, keptJobRuns-1)
	if err != nil {
		return err
	}
	JobEvents.Announce(tx, JobEvent{Job: job, Action: "started"})
	return tx.exec(`INSERT INTO job_runs (job, name, user_id, run, status, due_at, started_at) VALUES (?, ?, ?, ?, 'running', ?, ?)`, job, name, user, run, dueMs, tx.now)
}

// ForgetRemovedJobs drops the old runs of jobs that no longer exist, unless their text has
// yet to be shown.
func (tx *Tx) ForgetRemovedJobs() error {
	return tx.exec(`
		DELETE FROM job_runs WHERE finished_at < ? AND job NOT IN (SELECT id FROM jobs)
			AND (reader = '' OR shown_by <> '' OR unsent = '' AND run NOT IN (SELECT run FROM outbox))`, tx.now-removedJobLife.Milliseconds())
}

// MoveJobRun says that a firing goes on as another run.
func (tx *Tx) MoveJobRun(from, to turn.RunID) error {
	return tx.exec(`UPDATE job_runs SET run = ? WHERE run = ?`, to, from)
}

// FinishJobRun records how a firing ended, and whether it sent anything.
func (tx *Tx) FinishJobRun(run turn.RunID, status, summary string, sent bool) error {
	jobs, err := list(tx.Reader, scalar[string], `UPDATE job_runs SET status = ?, summary = ?, sent = ?, finished_at = ? WHERE run = ? RETURNING job`,
		status, summary, sent, tx.now, run)
	for _, job := range jobs {
		JobEvents.Announce(tx, JobEvent{Job: job, Action: "finished", Status: status, Summary: summary})
	}
	return err
}

// JobName returns the name under which a job last ran, or "".
func (r Reader) JobName(job string) (string, error) {
	return one(r, scalar[string], `SELECT coalesce((SELECT name FROM job_runs WHERE job = ? ORDER BY id DESC LIMIT 1), '')`, job)
}
