package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// JobsChanged says that a job may be due earlier than was thought.
var JobsChanged = Topic[struct{}]{"jobs"}

// A JobEvent has the action "added", "updated", "removed", "started" or "finished".
type JobEvent struct {
	Job     string `json:"jobId"`
	Action  string `json:"action"`
	NextMs  int64  `json:"nextRunAtMs,omitzero"`
	Status  string `json:"status,omitzero"`
	Summary string `json:"summary,omitzero"`
}

// JobEvents carries what happens to jobs.
var JobEvents = Topic[JobEvent]{"job event"}

// Jobs reads and writes the stored jobs as values of the scheduler's type.
type Jobs[T any] struct{}

func bodyColumn[T any](v *T) []any { return []any{asJSON{v}} }

// Get returns a job, or [ErrNotFound].
func (Jobs[T]) Get(r Reader, id string) (T, error) {
	return one(r, bodyColumn[T], `SELECT body FROM jobs WHERE id = ?`, id)
}

// List returns a user's jobs, or everyone's for "", next due first.
func (Jobs[T]) List(r Reader, user string) ([]T, error) {
	return list(r, bodyColumn[T], `SELECT body FROM jobs WHERE ? IN ('', user_id) ORDER BY next_at IS NULL, next_at, id`, user)
}

// Next returns the job that is due first, or [ErrNotFound].
func (Jobs[T]) Next(r Reader) (T, error) {
	return one(r, bodyColumn[T], `SELECT body FROM jobs WHERE next_at IS NOT NULL ORDER BY next_at, id LIMIT 1`)
}

// Put stores a job. nextMs is zero for one that is not due at any time.
func (Jobs[T]) Put(tx *Tx, id, user string, nextMs int64, job T) error {
	known, err := one(tx.Reader, scalar[bool], `SELECT EXISTS (SELECT 1 FROM jobs WHERE id = ?)`, id)
	if err != nil {
		return err
	}
	JobEvents.Announce(tx, JobEvent{Job: id, Action: map[bool]string{false: "added", true: "updated"}[known], NextMs: nextMs})
	JobsChanged.Announce(tx, struct{}{})
	return tx.exec(`
		INSERT INTO jobs (id, user_id, body, next_at) VALUES (?, ?, ?, nullif(?, 0))
		ON CONFLICT (id) DO UPDATE SET body = excluded.body, next_at = excluded.next_at`, id, user, asJSON{job}, nextMs)
}

// Delete removes a job, and keeps its runs.
func (Jobs[T]) Delete(tx *Tx, id string) error {
	JobEvents.Announce(tx, JobEvent{Job: id, Action: "removed"})
	return tx.exec(`DELETE FROM jobs WHERE id = ?`, id)
}

// A JobRun is one firing of a job.
type JobRun struct {
	Job     string     `json:"jobId"`
	Run     turn.RunID `json:"runId"`
	Status  string     `json:"status"`
	Summary string     `json:"summary"`
	// Delivery is "none", "pending", "delivered" or "failed".
	Delivery      string `json:"deliveryStatus"`
	DeliveryError string `json:"deliveryError,omitzero"`
	DueMs         int64  `json:"dueAtMs"`
	StartedMs     int64  `json:"runAtMs"`
	FinishedMs    int64  `json:"ts,omitzero"`
}

const selectJobRun = `
	SELECT job, r.run, status, summary,
		CASE WHEN sent = 0 THEN 'none' WHEN o.id IS NULL THEN 'delivered' WHEN o.failed_at IS NULL THEN 'pending' ELSE 'failed' END,
		coalesce(o.error, ''), due_at, started_at, coalesce(finished_at, 0)
	FROM job_runs r LEFT JOIN outbox o ON o.id = (SELECT max(id) FROM outbox WHERE run = r.run) `

func jobRunColumns(r *JobRun) []any {
	return []any{&r.Job, &r.Run, &r.Status, &r.Summary, &r.Delivery, &r.DeliveryError, &r.DueMs, &r.StartedMs, &r.FinishedMs}
}

// JobRun returns the firing that a run belongs to, or [ErrNotFound].
func (r Reader) JobRun(run turn.RunID) (JobRun, error) {
	return one(r, jobRunColumns, selectJobRun+`WHERE r.run = ?`, run)
}

// JobRuns returns the runs of a job, or of all for "", newest first.
func (r Reader) JobRuns(job string, limit int) ([]JobRun, error) {
	return list(r, jobRunColumns, selectJobRun+`WHERE ? IN ('', job) ORDER BY r.id DESC LIMIT ?`, job, limit)
}

const (
	keptJobRuns = 200
	// removedJobLife is how long the runs of a job outlive it.
	removedJobLife = 30 * 24 * time.Hour
)

// AddJobRun records a firing, and forgets the oldest ones.
func (tx *Tx) AddJobRun(job string, run turn.RunID, dueMs int64) error {
	err := tx.exec(`
		DELETE FROM job_runs WHERE job = ? AND finished_at IS NOT NULL AND
			id <= (SELECT id FROM job_runs WHERE job = ? ORDER BY id DESC LIMIT 1 OFFSET ?)`, job, job, keptJobRuns-1)
	if err != nil {
		return err
	}
	JobEvents.Announce(tx, JobEvent{Job: job, Action: "started"})
	return tx.exec(`INSERT INTO job_runs (job, run, status, due_at, started_at) VALUES (?, ?, 'running', ?, ?)`, job, run, dueMs, tx.now)
}

// ForgetRemovedJobs drops the old runs of jobs that no longer exist.
func (tx *Tx) ForgetRemovedJobs() error {
	return tx.exec(`DELETE FROM job_runs WHERE finished_at < ? AND job NOT IN (SELECT id FROM jobs)`, tx.now-removedJobLife.Milliseconds())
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
