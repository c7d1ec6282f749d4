package schedule

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/feature"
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

// The parameters and results of the cron methods.
type (
	// JobQuery is the parameters of [ListMethod].
	JobQuery struct {
		rpc.Paging
		IncludeDisabled bool   `json:"includeDisabled,omitzero"`
		Query           string `json:"query,omitzero"`
	}
	// JobList is a page of jobs.
	JobList struct {
		Jobs []Job `json:"jobs"`
		// Revision changes with the whole list, so that its pages can be told to belong together.
		Revision string `json:"snapshotRevision"`
		rpc.Page
	}
	// JobPatch is the parameters of [UpdateMethod].
	JobPatch struct {
		JobRef
		Patch Spec `json:"patch"`
		// Base, if given, is the job's updatedAtMs that the patch was made from.
		Base int64 `json:"baseUpdatedAtMs,omitzero"`
	}
	// JobStart is the parameters of [RunMethod]. The mode "due" runs only a job that is.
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
	// RunQuery is the parameters of [RunsMethod].
	RunQuery struct {
		JobRef
		rpc.Paging
	}
	// RunList is a page of runs.
	RunList struct {
		Entries []store.JobRun `json:"entries"`
		rpc.Page
	}
	// Phrase is the parameters of [ParseMethod].
	Phrase struct {
		Text string `json:"text"`
	}
	// Report is the result of [StatusMethod].
	Report struct {
		Enabled      bool   `json:"enabled"`
		Reason       string `json:"reason,omitzero"`
		Jobs         int    `json:"jobs"`
		NextWakeAtMs *int64 `json:"nextWakeAtMs"`
	}
)

// The cron methods. Anyone but an owner reaches only their own jobs.
var (
	ListMethod   = rpc.Method[JobQuery, JobList]{Name: "cron.list", Scope: rpc.Read, AnyRole: true, Summary: "List scheduled jobs"}
	StatusMethod = rpc.Method[rpc.None, Report]{Name: "cron.status", Scope: rpc.Read, AnyRole: true, Summary: "Count the jobs, and say when the next is due"}
	AddMethod    = rpc.Method[Spec, Job]{Name: "cron.add", AnyRole: true, Summary: "Schedule a job"}
	UpdateMethod = rpc.Method[JobPatch, Job]{Name: "cron.update", AnyRole: true, Summary: "Change a job"}
	RemoveMethod = rpc.Method[JobRef, JobDone]{Name: "cron.remove", AnyRole: true, Summary: "Remove a job"}
	RunMethod    = rpc.Method[JobStart, JobDone]{Name: "cron.run", AnyRole: true, Summary: "Run a job now"}
	ParseMethod  = rpc.Method[Phrase, When]{Name: "cron.parse", Scope: rpc.Read, AnyRole: true, Summary: "Turn a time as people say it into a schedule"}
	RunsMethod   = rpc.Method[RunQuery, RunList]{Name: "cron.runs", Scope: rpc.Read, AnyRole: true, Summary: "List past runs"}
)

type cronMethods struct {
	*Scheduler
	defaultAgent string
}

func (m cronMethods) serve(table rpc.Table) {
	ListMethod.Serve(table, m.list)
	StatusMethod.Serve(table, m.status)
	AddMethod.Serve(table, feature.InTx(m.DB, m.add))
	UpdateMethod.Serve(table, feature.InTx(m.DB, m.update))
	RemoveMethod.Serve(table, feature.InTx(m.DB, m.remove))
	RunMethod.Serve(table, feature.InTx(m.DB, m.run))
	RunsMethod.Serve(table, m.runs)
	ParseMethod.Serve(table, func(_ context.Context, _ rpc.Caller, p Phrase) (When, error) { return ParseWhen(p.Text) })
}

// worded gives a job its [Job.Pace].
func worded(job Job, err error) (Job, error) {
	job.Pace = job.Schedule.String()
	if words, ok := inWords(job.Schedule.Expr); ok && job.Schedule.Kind == cronKind {
		job.Pace = words + " (" + job.Schedule.TZ + ")"
	}
	return job, err
}

func (m cronMethods) author(caller rpc.Caller) Author {
	return Author{Requester: Requester{Authority: caller.Authority(turn.ParseSessionKey("", m.defaultAgent))}}
}

func (m cronMethods) maySchedule(caller rpc.Caller) error {
	if m.Roles[caller.Role].MayUse("cron") {
		return nil
	}
	return &rpc.Error{Code: rpc.Forbidden, Message: "The role " + string(caller.Role) + " may not schedule anything."}
}

func (m cronMethods) list(_ context.Context, caller rpc.Caller, q JobQuery) (list JobList, err error) {
	all, err := m.List(m.DB.Reader, m.author(caller))
	// The jobs were read from JSON, so they can be encoded.
	whole, _ := codec.Marshal(all)
	list.Revision = fmt.Sprintf("%x", sha256.Sum256(whole))
	list.Jobs, list.Page = rpc.Paginate(slices.DeleteFunc(all, func(j Job) bool {
		return !*j.Enabled && !j.damaged() && !q.IncludeDisabled || !strings.Contains(strings.ToLower(j.Name+" "+j.Description), strings.ToLower(q.Query))
	}), q.Paging)
	for i, job := range list.Jobs {
		if m.NameOf != nil && job.User != caller.User() && job.User != turn.HostUser {
			job.UserName = m.NameOf(m.DB.Reader, job.User)
		}
		list.Jobs[i], err = worded(job, err)
	}
	return list, err
}

func (m cronMethods) status(_ context.Context, caller rpc.Caller, _ rpc.None) (Report, error) {
	by := m.author(caller)
	count, next, err := jobs.Count(m.DB.Reader, by.onlyUser())
	report := Report{Enabled: m.Dormant == "", Reason: m.Dormant, Jobs: count}
	if next != 0 {
		report.NextWakeAtMs = &next
	}
	return report, err
}

func (m cronMethods) add(tx *store.Tx, caller rpc.Caller, spec Spec) (Job, error) {
	req := turn.Request{Authority: caller.Authority(turn.ParseSessionKey(string(spec.SessionKey), strings.ToLower(cmp.Or(spec.AgentID, m.defaultAgent))))}
	if err := cmp.Or(m.maySchedule(caller), m.Roles.Admit(&req)); err != nil {
		return Job{}, err
	}
	return worded(m.Add(tx, Author{Requester: Requester{Authority: req.Authority, Foreign: req.Foreign}}, spec))
}

func (m cronMethods) update(tx *store.Tx, caller rpc.Caller, p JobPatch) (Job, error) {
	if err := m.maySchedule(caller); err != nil {
		return Job{}, err
	}
	if job, err := m.Get(tx.Reader, m.author(caller), p.id()); err == nil && p.Base != 0 && p.Base != job.UpdatedAtMs {
		return Job{}, refuse("The job has been changed since your edit began, so nothing was saved. Look at it as it is now, and save again.")
	}
	return worded(m.Update(tx, m.author(caller), p.id(), p.Patch))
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
	if !slices.Contains([]string{"", "force", "due", "if-enabled"}, p.Mode) {
		return JobDone{}, refuse(`mode must be "force", "due" or "if-enabled".`)
	}
	if p.Mode == "if-enabled" && !*job.Enabled {
		return JobDone{OK: true, Ran: new(false), Reason: "disabled"}, nil
	}
	if due := job.State.NextRunAtMs; p.Mode == "due" && (due == 0 || due > time.Now().UnixMilli()) {
		return JobDone{OK: true, Ran: new(false), Reason: "not-due"}, nil
	}
	_, err = m.RunNow(tx, m.author(caller), job.ID)
	return JobDone{OK: true, Ran: new(true)}, err
}

func (m cronMethods) runs(_ context.Context, caller rpc.Caller, q RunQuery) (list RunList, err error) {
	all, err := m.Runs(m.DB.Reader, m.author(caller), q.id(), 5000)
	list.Entries, list.Page = rpc.Paginate(all, q.Paging)
	return list, err
}
