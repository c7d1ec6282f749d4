package store

import (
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

// A JobRow is a stored job. If it is Damaged, its Body means nothing.
type JobRow[T any] struct {
	ID, User string
	Body     T
	Damaged  bool
}

const selectJob = `SELECT id, user_id, body FROM jobs `

func jobColumns[T any](j *JobRow[T]) []any {
	return []any{&j.ID, &j.User, orDamaged{&j.Body, &j.Damaged}}
}

// matching returns a condition that a column has a value, or that any row meets if the value
// is "". Unlike one condition for both cases, it lets the database use an index.
func matching(column, value string) string {
	if value == "" {
		return `? = ''`
	}
	return column + ` = ?`
}

// Get returns a job, or [ErrNotFound].
func (Jobs[T]) Get(r Reader, id string) (JobRow[T], error) {
	return one(r, jobColumns[T], selectJob+`WHERE id = ?`, id)
}

// List returns a user's jobs, or everyone's for "", next due first.
func (Jobs[T]) List(r Reader, user string) ([]JobRow[T], error) {
	return list(r, jobColumns[T], selectJob+`WHERE `+matching("user_id", user)+` ORDER BY next_at IS NULL, next_at, id`, user)
}

// ChangedBy returns the jobs that a run was the last to make or change, next due first.
func (Jobs[T]) ChangedBy(r Reader, run turn.RunID) ([]JobRow[T], error) {
	return list(r, jobColumns[T], selectJob+`WHERE run = ? ORDER BY next_at IS NULL, next_at, id`, run)
}

// Count returns how many jobs a user has, or everyone for "", and when the first is due.
func (Jobs[T]) Count(r Reader, user string) (count int, nextMs int64, err error) {
	row, err := one(r, func(n *[2]int64) []any { return []any{&n[0], &n[1]} },
		`SELECT count(*), coalesce(min(next_at), 0) FROM jobs WHERE `+matching("user_id", user), user)
	return int(row[0]), row[1], err
}

// Next returns the job that is due first, apart from some, or [ErrNotFound].
func (Jobs[T]) Next(r Reader, except []string) (JobRow[T], error) {
	return one(r, jobColumns[T], selectJob+`WHERE next_at IS NOT NULL AND id NOT IN (SELECT value FROM json_each(?)) ORDER BY next_at, id LIMIT 1`, asJSON{except})
}

// Put stores a job. nextMs is zero for one that is not due at any time, and run is the
// last turn that made or changed it, if one did.
func (Jobs[T]) Put(tx *Tx, id, user string, run turn.RunID, nextMs int64, job T) error {
	known, err := one(tx.Reader, scalar[bool], `SELECT EXISTS (SELECT 1 FROM jobs WHERE id = ?)`, id)
	if err != nil {
		return err
	}
	JobEvents.Announce(tx, JobEvent{Job: id, Action: map[bool]string{false: "added", true: "updated"}[known], NextMs: nextMs})
	JobsChanged.Announce(tx, struct{}{})
	return tx.exec(`
		INSERT INTO jobs (id, user_id, run, body, next_at) VALUES (?, ?, ?, ?, nullif(?, 0))
		ON CONFLICT (id) DO UPDATE SET user_id = excluded.user_id, run = excluded.run, body = excluded.body, next_at = excluded.next_at`, id, user, run, asJSON{job}, nextMs)
}

// Delete removes a job, and keeps its runs.
func (Jobs[T]) Delete(tx *Tx, id string) error {
	JobEvents.Announce(tx, JobEvent{Job: id, Action: "removed"})
	return tx.exec(`DELETE FROM jobs WHERE id = ?`, id)
}
