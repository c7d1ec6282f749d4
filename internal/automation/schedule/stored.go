package schedule

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/store"
)

var jobs store.Jobs[record]

// damagedKind is the kind of payload that a job is listed with if its row cannot be read.
const damagedKind = "damaged"

func (j *Job) damaged() bool { return j.Payload.Kind == damagedKind }

func damageAdvice(id string) string {
	return fmt.Sprintf("the job %s is damaged and cannot run; remove it with `chela cron remove %s` or `/cron remove %s`, and add it again", id, id, id)
}

// recordOf returns the job of a row. For a damaged one it returns a stand-in, which can be
// listed and removed and nothing else.
func recordOf(row store.JobRow[record]) record {
	if job := row.Body; !row.Damaged && job.ID == row.ID && job.Enabled != nil && job.DeleteAfterRun != nil {
		return job
	}
	return record{Job: Job{
		ID: row.ID, User: row.User, State: State{LastRunStatus: "error", LastError: damageAdvice(row.ID)},
		Spec: Spec{Name: "(damaged)", Enabled: new(false), DeleteAfterRun: new(false), Payload: Payload{Kind: damagedKind}},
	}}
}

func recordsOf(rows []store.JobRow[record], err error) ([]record, error) {
	all := make([]record, len(rows))
	for i, row := range rows {
		all[i] = recordOf(row)
	}
	return all, err
}

// load returns a job, or [store.ErrNotFound].
func load(db store.Reader, id string) (record, error) {
	row, err := jobs.Get(db, id)
	if err != nil {
		return record{}, err
	}
	return recordOf(row), nil
}

func save(tx *store.Tx, job *record) error {
	return jobs.Put(tx, job.ID, job.User, job.By.Claim.Run, job.State.NextRunAtMs, *job)
}

// A damageScan is the last search for damaged jobs.
type damageScan struct {
	mu    sync.Mutex
	found []string
	// stale is when the search is worth making again.
	stale time.Time
}

// Problems names the jobs that are damaged. The search reads every job, so however often
// this is asked, it takes at most a hundredth of the time.
func (s *Scheduler) Problems() (problems []string) {
	s.scan.mu.Lock()
	defer s.scan.mu.Unlock()
	if began := time.Now(); !began.Before(s.scan.stale) {
		all, err := recordsOf(jobs.List(s.DB.Reader, ""))
		if err != nil {
			return []string{"the jobs cannot be read: " + err.Error()}
		}
		s.scan.found = nil
		for _, job := range all {
			if job.damaged() {
				s.scan.found = append(s.scan.found, job.ID)
			}
		}
		s.scan.stale = began.Add(100 * time.Since(began))
	}
	for _, id := range s.scan.found {
		if _, err := jobs.Get(s.DB.Reader, id); !errors.Is(err, store.ErrNotFound) {
			problems = append(problems, damageAdvice(id))
		}
	}
	return problems
}
