package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// JobRef names a job, by either key.
type JobRef struct {
	ID    string `json:"id,omitzero"`
	JobID string `json:"jobId,omitzero"`
}

func (r JobRef) id() string { return cmp.Or(r.ID, r.JobID) }

// Paging picks a page of a list.
type Paging struct {
	Limit  int `json:"limit,omitzero"`
	Offset int `json:"offset,omitzero"`
}

// Page says where a page stands in its list.
type Page struct {
	Total      int  `json:"total"`
	Offset     int  `json:"offset"`
	Limit      int  `json:"limit"`
	HasMore    bool `json:"hasMore"`
	NextOffset *int `json:"nextOffset"`
}

func page[T any](all []T, p Paging) ([]T, Page) {
	at := Page{Total: len(all), Offset: min(max(p.Offset, 0), len(all)), Limit: pageSize(p.Limit, 200)}
	end := min(at.Offset+at.Limit, len(all))
	at.HasMore = end < len(all)
	if at.HasMore {
		at.NextOffset = &end
	}
	return all[at.Offset:end], at
}

// The parameters and results of the cron methods.
type (
	// JobQuery is the parameters of [CronList].
	JobQuery struct {
		Paging
		IncludeDisabled bool   `json:"includeDisabled,omitzero"`
		Query           string `json:"query,omitzero"`
	}
	// JobList is a page of jobs.
	JobList struct {
		Jobs []schedule.Job `json:"jobs"`
		// Revision changes with the whole list, so that its pages can be told to belong together.
		Revision string `json:"snapshotRevision"`
		Page
	}
	// JobPatch is the parameters of [CronUpdate].
	JobPatch struct {
		JobRef
		Patch schedule.Spec `json:"patch"`
	}
	// JobStart is the parameters of [CronRun]. The mode "due" runs only a job that is.
	JobStart struct {
		JobRef
		Mode string `json:"mode,omitzero"`
	}
	// JobDone says what a method did to a job.
	JobDone struct {
		OK      bool   `json:"ok"`
		Removed *bool  `json:"removed,omitzero"`
		Ran     *bool  `json:"ran,omitzero"`
		Reason  string `json:"reason,omitzero"`
	}
	// RunQuery is the parameters of [CronRuns].
	RunQuery struct {
		JobRef
		Paging
	}
	// RunList is a page of runs.
	RunList struct {
		Entries []store.JobRun `json:"entries"`
		Page
	}
	// CronReport is the result of [CronStatus].
	CronReport struct {
		Enabled      bool   `json:"enabled"`
		Reason       string `json:"reason,omitzero"`
		Jobs         int    `json:"jobs"`
		NextWakeAtMs *int64 `json:"nextWakeAtMs"`
	}
	// WakeParams are the parameters of [Wake].
	WakeParams struct {
		Text string `json:"text"`
		Mode string `json:"mode,omitzero"`
	}
)

// The cron methods. Anyone but an owner reaches only their own jobs.
var (
	CronList   = rpc.Method[JobQuery, JobList]{Name: "cron.list", Scope: rpc.Read, AnyRole: true, Summary: "List scheduled jobs"}
	CronStatus = rpc.Method[rpc.None, CronReport]{Name: "cron.status", Scope: rpc.Read, AnyRole: true, Summary: "Count the jobs, and say when the next is due"}
	CronAdd    = rpc.Method[schedule.Spec, schedule.Job]{Name: "cron.add", AnyRole: true, Summary: "Schedule a job"}
	CronUpdate = rpc.Method[JobPatch, schedule.Job]{Name: "cron.update", AnyRole: true, Summary: "Change a job"}
	CronRemove = rpc.Method[JobRef, JobDone]{Name: "cron.remove", AnyRole: true, Summary: "Remove a job"}
	CronRun    = rpc.Method[JobStart, JobDone]{Name: "cron.run", AnyRole: true, Summary: "Run a job now"}
	CronRuns   = rpc.Method[RunQuery, RunList]{Name: "cron.runs", Scope: rpc.Read, AnyRole: true, Summary: "List past runs"}
	// Wake tells the default agent's heartbeat of an event.
	Wake = rpc.Method[WakeParams, JobDone]{Name: "wake", Scope: rpc.Write, Summary: "Tell the heartbeat of an event"}
)

type cronMethods struct {
	*schedule.Scheduler
	defaultAgent string
}

// ServeCron adds the cron methods.
func ServeCron(table rpc.Table, scheduler *schedule.Scheduler, defaultAgent string) {
	m := cronMethods{scheduler, defaultAgent}
	CronList.Serve(table, m.list)
	CronStatus.Serve(table, m.status)
	CronAdd.Serve(table, inTx(m.DB, m.add))
	CronUpdate.Serve(table, inTx(m.DB, m.update))
	CronRemove.Serve(table, inTx(m.DB, m.remove))
	CronRun.Serve(table, inTx(m.DB, m.run))
	CronRuns.Serve(table, m.runs)
}

func (m cronMethods) author(caller rpc.Caller) schedule.Author {
	return schedule.Author{Requester: schedule.Requester{Authority: caller.Authority(turn.ParseSessionKey("", m.defaultAgent))}}
}

func (m cronMethods) maySchedule(caller rpc.Caller) error {
	if m.Roles[caller.Role].MayUse("cron") {
		return nil
	}
	return &rpc.Error{Code: rpc.Forbidden, Message: "The role " + string(caller.Role) + " may not schedule anything."}
}

func (m cronMethods) list(_ context.Context, caller rpc.Caller, q JobQuery) (list JobList, err error) {
	all, err := m.List(m.DB.Reader, m.author(caller))
	whole, _ := codec.Marshal(all) // which was stored as JSON
	list.Revision = hashOf(string(whole))
	list.Jobs, list.Page = page(slices.DeleteFunc(all, func(j schedule.Job) bool {
		return !*j.Enabled && !q.IncludeDisabled || !strings.Contains(strings.ToLower(j.Name+" "+j.Description), strings.ToLower(q.Query))
	}), q.Paging)
	return list, err
}

func (m cronMethods) status(_ context.Context, caller rpc.Caller, _ rpc.None) (CronReport, error) {
	all, err := m.List(m.DB.Reader, m.author(caller))
	report := CronReport{Enabled: m.Dormant == "", Reason: m.Dormant, Jobs: len(all)}
	if len(all) > 0 && all[0].State.NextRunAtMs != 0 {
		report.NextWakeAtMs = &all[0].State.NextRunAtMs
	}
	return report, err
}

func (m cronMethods) add(tx *store.Tx, caller rpc.Caller, spec schedule.Spec) (schedule.Job, error) {
	req := turn.Request{Authority: caller.Authority(turn.ParseSessionKey(string(spec.SessionKey), strings.ToLower(cmp.Or(spec.AgentID, m.defaultAgent))))}
	if err := cmp.Or(m.maySchedule(caller), m.Roles.Admit(&req)); err != nil {
		return schedule.Job{}, err
	}
	return m.Add(tx, schedule.Author{Requester: schedule.Requester{Authority: req.Authority, Foreign: req.Foreign}}, spec)
}

func (m cronMethods) update(tx *store.Tx, caller rpc.Caller, p JobPatch) (schedule.Job, error) {
	if err := m.maySchedule(caller); err != nil {
		return schedule.Job{}, err
	}
	return m.Update(tx, m.author(caller), p.id(), p.Patch)
}

func (m cronMethods) remove(tx *store.Tx, caller rpc.Caller, p JobRef) (JobDone, error) {
	_, err := m.Remove(tx, m.author(caller), p.id())
	return JobDone{OK: true, Removed: new(true)}, err
}

func (m cronMethods) run(tx *store.Tx, caller rpc.Caller, p JobStart) (JobDone, error) {
	job, err := m.Get(tx.Reader, m.author(caller), p.id())
	if err = cmp.Or(m.maySchedule(caller), err); err != nil {
		return JobDone{}, err
	}
	if due := job.State.NextRunAtMs; p.Mode == "due" && (due == 0 || due > time.Now().UnixMilli()) {
		return JobDone{OK: true, Ran: new(false), Reason: "not-due"}, nil
	}
	_, err = m.RunNow(tx, m.author(caller), job.ID)
	return JobDone{OK: true, Ran: new(true)}, err
}

func (m cronMethods) runs(_ context.Context, caller rpc.Caller, q RunQuery) (list RunList, err error) {
	all, err := m.Runs(m.DB.Reader, m.author(caller), q.id(), 5000)
	list.Entries, list.Page = page(all, q.Paging)
	return list, err
}

const maxEventBytes = 256 << 10

// ServeWake adds [Wake].
func ServeWake(table rpc.Table, db *store.DB, heart *heartbeat.Heart) {
	Wake.Serve(table, inTx(db, func(tx *store.Tx, caller rpc.Caller, p WakeParams) (JobDone, error) {
		if strings.TrimSpace(p.Text) == "" {
			return JobDone{}, turn.Notice("Give the event as `text`.")
		} else if len(p.Text) > maxEventBytes {
			return JobDone{}, turn.Notice("The event is longer than 256 KiB. Put it in a file, and name that.")
		}
		return JobDone{OK: true}, heart.Wake(tx, "wake:"+rand.Text(), p.Text, caller.Role, p.Mode != "next-heartbeat")
	}))
}
