package schedule

import (
	"time"

	"github.com/chela-agent/chela/internal/store"
)

// clockCorrection is the step back from which the clock counts as having been wrong. After
// a smaller one, jobs wait for their due times, so that none runs twice.
const clockCorrection = 3 * time.Hour

// realign brings back the repeating jobs that a clock which was ahead has put off.
func (s *Scheduler) realign(now time.Time) error {
	all, err := recordsOf(jobs.List(s.DB.Reader, ""))
	for _, job := range all {
		if err != nil || !job.scheduledInFuture(now) {
			continue
		}
		err = s.DB.Update(func(tx *store.Tx) error {
			job, err := load(tx.Reader, job.ID)
			if err != nil || !job.scheduledInFuture(now) {
				return err
			}
			s.Log.Warn("the clock has gone back, so a job is due earlier", "job", job.ID)
			if w := &job.Schedule; w.Kind == every && w.AnchorMs <= max(job.UpdatedAtMs, job.State.LastRunAtMs) {
				// This moves the anchor into the past, and keeps the job's times within its interval.
				w.AnchorMs %= w.EveryMs
			}
			job.UpdatedAtMs, job.State.LastRunAtMs = min(job.UpdatedAtMs, now.UnixMilli()), min(job.State.LastRunAtMs, now.UnixMilli())
			job.State.NextRunAtMs = millis(job.Schedule.Next(now))
			return save(tx, &job)
		})
	}
	return err
}

// scheduledInFuture reports whether a repeating job's due time was worked out in what is now the future.
func (r *record) scheduledInFuture(now time.Time) bool {
	return r.Schedule.Kind != at && r.State.NextRunAtMs != 0 && max(r.UpdatedAtMs, r.State.LastRunAtMs) > now.Add(clockCorrection).UnixMilli()
}
