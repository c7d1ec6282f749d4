package schedule

import (
	"cmp"
	"time"

	"github.com/chela-agent/chela/internal/base/zones"
	"github.com/chela-agent/chela/internal/store"
)

// reader returns the user by whose clock the job goes.
func (j *Job) reader() string { return cmp.Or(j.Delivery.Person, j.User) }

// settle is [When.settle] for a new or changed job. Unless a zone is given, the job takes that of
// its reader, and is marked to follow it.
func (s *Scheduler) settle(db store.Reader, job *record, spec *Spec, now time.Time) error {
	old, w := job.Schedule, &spec.Schedule
	if w.TZ != old.TZ || w.TZ == "" {
		job.FollowsZone = new(w.TZ == "")
	} else if spec.Delivery.Person != job.Delivery.Person && job.FollowsZone != nil && *job.FollowsZone {
		w.TZ = ""
	}
	if w.At != old.At {
		job.TimeOfDay = w.At != "" && !isInstant(w.At, now)
	}
	return w.settle(now, s.ZoneOf(db, cmp.Or(spec.Delivery.Person, job.User)))
}

// isInstant reports whether a time means the same in every zone, as "in 20 minutes" does.
func isInstant(text string, now time.Time) bool {
	here, exact := parseExact(text, now.UTC())
	there, _ := parseExact(text, now.In(time.FixedZone("", 3600)))
	return exact && here.Equal(there)
}

// follows reports whether a job moves when its reader leaves a zone. One that does not say so
// was stored before people had zones, and moves if it is in theirs.
func (r *record) follows(left *time.Location) bool {
	if r.FollowsZone == nil {
		return r.Schedule.TZ == zones.Name(left)
	}
	return *r.FollowsZone
}

// FollowZone keeps the jobs of a user at their times of day in a new zone. It returns those whose
// next run has moved. A single run whose time of day is already over there stays where it was.
func (s *Scheduler) FollowZone(tx *store.Tx, user string, from, to *time.Location) (moved []Job, err error) {
	all, err := recordsOf(jobs.List(tx.Reader, ""))
	now := time.Now()
	for _, job := range all {
		if err != nil || job.damaged() || job.reader() != user || !job.follows(from) {
			continue
		}
		w, due := &job.Schedule, job.State.NextRunAtMs
		if t, badTime := time.Parse(time.RFC3339, w.At); badTime == nil && job.TimeOfDay {
			t = t.In(w.zone())
			if t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, to); t.After(now) {
				w.At = formatTime(t)
			} else {
				// What the new zone's clocks show then is no time that anyone has asked for.
				job.TimeOfDay = false
			}
		}
		w.TZ, job.FollowsZone = to.String(), new(true)
		// One that is overdue still runs.
		if due > now.UnixMilli() && w.Kind != every {
			job.State.NextRunAtMs = millis(w.Next(now))
		}
		if job.State.NextRunAtMs != due {
			moved = append(moved, job.Job)
		}
		err = save(tx, &job)
	}
	return moved, err
}
