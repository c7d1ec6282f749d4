package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Anyone but an owner spends the owner's money, and gets this many jobs, this often.
const (
	maxNonOwnerJobs = 50
	minNonOwnerGap  = time.Minute
	maxJobs         = 10_000
)

// onlyUser returns the user to whose jobs someone is confined, or "". In a group even
// the owner sees only what was made there.
func (by *Author) onlyUser() string {
	if by.Role == turn.Owner {
		return ""
	}
	return by.User()
}

func (by *Author) sees(job *record) bool {
	return (by.onlyUser() == "" || by.User() == job.User) && (!by.Group || job.By.Group && job.By.Address.Chat == by.Address.Chat)
}

// lists is [Author.sees] for a list. In a conversation, an owner is not shown what others have set
// for themselves in private. The dashboard and `chela cron` show it, and its id reaches it.
func (by *Author) lists(job *record) bool {
	private := job.Role != turn.Owner && job.User != by.User() && !job.By.Group && !job.damaged()
	return by.sees(job) && (by.request == nil || !private)
}

// Add stores a job, stamped with its author's agent, role and chat.
func (s *Scheduler) Add(tx *store.Tx, by Author, spec Spec) (Job, error) {
	own, _, err := jobs.Count(tx.Reader, by.User())
	if err != nil {
		return Job{}, err
	}
	if own >= maxJobs || by.Role != turn.Owner && own >= maxNonOwnerJobs {
		return Job{}, refuse("You have %d jobs, which is the most. Remove one first.", own)
	}
	if spec, err = s.understand(tx.Reader, by, spec, nil); err != nil {
		return Job{}, err
	}
	// A job that a job makes belongs to the same chat's session, not to the first job's.
	if parent, err := load(tx.Reader, strings.TrimPrefix(by.Job, jobNamePrefix)); err == nil && parent.User == by.User() && !parent.damaged() {
		by.Direct = by.Group && (parent.By.Direct || !parent.By.Group)
		if parent.By.Group == by.Group {
			by.Session = parent.By.Session
		}
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Job{}, err
	}
	job := record{By: by, Job: Job{ID: strings.ToLower(shortcode.New()), User: by.User(), Role: by.Role, CreatedAtMs: time.Now().UnixMilli()}}
	if !by.InGroup() {
		// What a person schedules in the browser reaches their chat, and outlasts the sign-in.
		job.By.Authority = by.InOwnChat()
	}
	if err := s.revise(tx, by, &job, spec, "job.added"); err != nil {
		return Job{}, err
	}
	return job.Job, nil
}

// Adopt stores a job that was made elsewhere under its own id, unless that exists.
// It reports whether it did.
func (s *Scheduler) Adopt(tx *store.Tx, by Author, id string, spec Spec) (bool, error) {
	if _, err := load(tx.Reader, id); !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	if err := spec.liftDelivery(); err != nil {
		return false, err
	}
	job := record{By: by, Job: Job{ID: id, User: by.User(), Role: by.Role, CreatedAtMs: time.Now().UnixMilli()}}
	return true, s.revise(tx, by, &job, spec, "job.added")
}

// Update changes a job. It keeps the role of whoever made it.
func (s *Scheduler) Update(tx *store.Tx, by Author, id string, patch Spec) (Job, error) {
	job, err := findIntact(tx.Reader, by, id)
	if err != nil {
		return Job{}, err
	}
	if s.keptFrom(&job, by.User()) && !reflect.DeepEqual(patch, Spec{Enabled: patch.Enabled}) {
		return Job{}, refuse("That job can read the mail, calendar or contacts of %s, so only they can change it. You can pause, resume or remove it.", job.User)
	}
	if patch, err = s.understand(tx.Reader, by, patch, &job); err != nil {
		return Job{}, err
	}
	if by.Only != nil {
		// Work with fewer tools must not gain the job's tools by changing it.
		job.By.Only = by.Only
	}
	if p := job.Payload; patch.Name == "" && job.Name == textfile.Excerpt(cmp.Or(p.Text, p.Message), maxNameLength) {
		patch.Name = cmp.Or(patch.Payload.Text, patch.Payload.Message) // A job that is called by its text follows it.
	}
	err = s.revise(tx, by, &job, job.patched(patch), "job.changed")
	return job.Job, err
}

func (s *Scheduler) revise(tx *store.Tx, by Author, job *record, spec Spec, event string) error {
	now, old := time.Now(), job.Spec
	if err := s.settle(tx.Reader, job, &spec, now); err != nil {
		return err
	}
	// A stored time may have nanoseconds, and has not moved when settling drops them.
	if due, err := time.Parse(time.RFC3339, old.Schedule.At); err == nil && old.Schedule.Kind == at {
		old.Schedule.At = formatTime(due)
	}
	if spec.Schedule.Kind == onEvent && spec.Schedule.awaited() != old.Schedule.awaited() && !by.awaits {
		return refuse("A job that waits for a mail or a meeting is made with the action watch of the tool mail or calendar.")
	}
	if err := spec.checkKeys(old); err != nil {
		return err
	}
	if err := spec.complete(); err != nil {
		return err
	}
	spec.AgentID, spec.SessionKey = strings.ToLower(cmp.Or(spec.AgentID, by.Agent())), job.By.Session
	job.Spec, job.UpdatedAtMs, job.By.Claim.Run = spec, now.UnixMilli(), by.Claim.Run
	if spec.Payload.Command != old.Payload.Command {
		job.Seen, job.Pending = nil, nil
	}
	job.By.Foreign = job.By.Foreign || by.Foreign && (spec.Name != old.Name || !reflect.DeepEqual(spec.Payload, old.Payload))
	if err := s.permit(tx.Reader, by, job, old); err != nil {
		return err
	}
	moved := spec.Schedule != old.Schedule
	if spec.Schedule.Kind == at && old.Schedule.Kind == at {
		// Another zone does not move an instant.
		moved = spec.Schedule.At != old.Schedule.At
	}
	if !*spec.Enabled || spec.Schedule.Kind == onEvent {
		job.State.NextRunAtMs = 0
	} else if moved || !*old.Enabled {
		since := now
		if spec.Schedule.Kind == at && moved {
			// A time such as "in a few seconds" may have passed on the way here.
			since = now.Add(-time.Minute)
		}
		job.State.NextRunAtMs = millis(spec.Schedule.Next(since))
		if job.State.NextRunAtMs == 0 {
			return refuse("That schedule has no time in the future. It is now %s.", spec.Schedule.local(now.UnixMilli()))
		}
		job.State.ConsecutiveErrors = 0
	}
	return errors.Join(s.recordChange(tx, by, job.ID, job), save(tx, job), audit(tx, event, by, job))
}

func (s *Scheduler) permit(db store.Reader, by Author, job *record, old Spec) error {
	there := turn.Request{Authority: job.By.Authority}
	there.Session = there.Session.Of(job.AgentID)
	if err := s.Places.CheckAgent(job.AgentID); err != nil {
		return err
	} else if err := s.Roles.Admit(&there); err != nil {
		return err
	}
	// A job whose model has gone since can still be paused.
	if p := job.Payload; p.Model != old.Payload.Model || p.Workflow != old.Payload.Workflow || job.AgentID != old.AgentID {
		if err := s.checkPayload(job); err != nil {
			return refuse("%v", err)
		}
	}
	first := job.Schedule.Next(time.Now())
	switch second := job.Schedule.Next(first); {
	case by.Claim.Run != "" && job.AgentID != by.Agent() && job.AgentID != old.AgentID:
		return refuse("An agent schedules only its own work. Leave agentId out.")
	case by.Claim.Run != "" && job.AgentID != by.Agent() && (!reflect.DeepEqual(job.Payload, old.Payload) || job.Delivery != old.Delivery):
		return refuse("That job runs with the tools of the agent %s, so ask that agent to change it.", job.AgentID)
	case by.Role == turn.Owner:
		_, err := s.place(db, job)
		return err
	case job.Delivery.Mode == toWebhook:
		return errOwnersWebhook
	case job.Delivery.elsewhere() && (job.Delivery.Person == "" || job.Payload.Kind != Reminder):
		return refuse("Only the owner's jobs can send to another chat, but for a reminder to a person by their name. Leave delivery out.")
	case !first.IsZero() && !second.IsZero() && second.Sub(first) < minNonOwnerGap:
		return refuse("Only the owner's jobs can run more than once a minute.")
	}
	return nil
}

func (s *Scheduler) checkPayload(job *record) error {
	p := job.Payload
	if p.Workflow != "" && s.CheckWorkflow != nil {
		if err := s.CheckWorkflow(job.AgentID, p.Workflow); err != nil {
			return err
		}
	}
	if p.Model != "" && s.CheckModel != nil {
		return s.CheckModel(p.Model, job.By.Role)
	}
	return nil
}

func audit(tx *store.Tx, kind string, by Author, job *record) error {
	what := fmt.Sprintf("%s: %s, %s, %q", job.ID, job.Payload.Kind, job.Schedule, job.Name)
	if job.Schedule.Kind == onEvent {
		// What a person waits for in their own accounts is theirs alone.
		what = fmt.Sprintf("%s: %s, waits for an event of %s", job.ID, job.Payload.Kind, job.Schedule.Source)
	}
	return tx.Audit(store.AuditRecord{Kind: kind, Who: by.User(), Session: by.Session, What: what})
}

func find(db store.Reader, by Author, id string) (record, error) {
	job, err := load(db, strings.TrimSpace(id))
	if errors.Is(err, store.ErrNotFound) || err == nil && !by.sees(&job) {
		return record{}, refuse("There is no job %q. List the jobs to see their ids.", id)
	}
	return job, err
}

// findIntact is find for what cannot be done with a damaged job.
func findIntact(db store.Reader, by Author, id string) (record, error) {
	job, err := find(db, by, id)
	if err == nil && job.damaged() {
		return record{}, refuse("Nothing was done, because %s.", damageAdvice(job.ID))
	}
	return job, err
}

// Get returns a job.
func (s *Scheduler) Get(db store.Reader, by Author, id string) (Job, error) {
	job, err := find(db, by, id)
	return job.Job, err
}

// Remove deletes a job. A run in progress goes on, and says nothing.
func (s *Scheduler) Remove(tx *store.Tx, by Author, id string) (Job, error) {
	job, err := find(tx.Reader, by, id)
	if err != nil {
		return Job{}, err
	}
	return job.Job, errors.Join(s.recordChange(tx, by, job.ID, nil), jobs.Delete(tx, job.ID), audit(tx, "job.removed", by, &job))
}

// RunNow fires a job once more, and leaves its due time as it is.
func (s *Scheduler) RunNow(tx *store.Tx, by Author, id string) (Job, error) {
	job, err := findIntact(tx.Reader, by, id)
	if err != nil {
		return Job{}, err
	}
	if job.State.RunningAtMs != 0 {
		return Job{}, refuse("That job is running already.")
	} else if job.Schedule.Kind == onEvent {
		return Job{}, refuse("That job waits for a mail or a meeting, and has nothing to do without one.")
	}
	err = errors.Join(audit(tx, "job.run", by, &job), s.fire(tx, &job, time.Now().UnixMilli()))
	return job.Job, err
}

// List returns the jobs that someone may see, next due first.
func (s *Scheduler) List(db store.Reader, by Author) (seen []Job, err error) {
	all, err := recordsOf(jobs.List(db, by.onlyUser()))
	// Many jobs have one author, who is looked up once.
	type author struct {
		user  string
		chat  chat.Address
		group bool
	}
	shutOut := map[author]bool{}
	for _, job := range all {
		if !by.lists(&job) {
			continue
		}
		who := author{job.User, job.By.Address, job.By.Group && !job.By.Direct}
		if _, known := shutOut[who]; !known && !job.damaged() {
			role, roleErr := s.standing(db, &job)
			shutOut[who], err = role == "", cmp.Or(err, roleErr)
		}
		if shutOut[who] {
			job.State.AuthorShutOut, job.State.NextRunAtMs = true, 0
		}
		job.outside = job.foreign()
		seen = append(seen, job.Job)
	}
	return seen, err
}

// standing returns the role with which a job would run now, or "" if its author is shut out.
func (s *Scheduler) standing(db store.Reader, job *record) (turn.Role, error) {
	author := job.By.Authority
	author.Group = author.Group && !job.By.Direct
	return s.Places.Standing(db, author)
}

// Runs returns a job's runs, newest first. Without an id they are those of all of someone's jobs,
// also of those that are gone, and for an owner everyone's. An owner may name a job that is gone.
func (s *Scheduler) Runs(db store.Reader, by Author, id string, limit int) ([]store.JobRun, error) {
	if id == "" && by.onlyUser() != "" && !by.Group {
		return db.JobRunsOf(by.onlyUser(), limit)
	}
	if by.onlyUser() != "" || by.Group {
		if _, err := find(db, by, id); err != nil {
			return nil, err
		}
	}
	return db.JobRuns(id, limit)
}

// NextLocal returns the job's next due time in its own zone, or "".
func (j *Job) NextLocal() string {
	if j.State.NextRunAtMs == 0 {
		return ""
	}
	return j.Schedule.local(j.State.NextRunAtMs)
}

// Summary says on one line of Markdown what a job is and when it runs next.
func (j *Job) Summary() string {
	if j.damaged() {
		return fmt.Sprintf("Damaged job (%s): it cannot run, so remove it and add it again", j.ID)
	}
	pace, next := j.Schedule.String(), "not scheduled"
	if words, ok := inWords(j.Schedule.Expr); ok && j.Schedule.Kind == cronKind {
		pace = words
	} else if j.Schedule.Kind == cronKind || j.Schedule.Kind == onEvent {
		pace = markdown.Literal(pace)
	}
	kind := j.Payload.Kind
	if kind == AgentTurn {
		kind = "task"
	}
	if j.Delivery.Name != "" {
		kind += " for " + j.Delivery.Name
	} else if j.Delivery.To != "" {
		kind += " to " + markdown.Literal(j.Delivery.To)
	}
	if j.State.NextRunAtMs != 0 {
		next = "next " + j.NextLocal()
	} else if j.Schedule.Kind == onEvent && *j.Enabled {
		next = "waiting"
	}
	if j.State.AuthorShutOut {
		next = "will not run, because whoever made it is no longer let in"
	}
	if j.State.LastRunStatus == "error" {
		next += "; its last run failed"
	}
	if j.Schedule.Kind == onEvent && j.Name == j.Schedule.Words {
		return fmt.Sprintf("%s (%s): %s, %s", pace, j.ID, kind, next)
	}
	return fmt.Sprintf("%s (%s): %s, %s, %s", markdown.Literal(j.Name), j.ID, kind, pace, next)
}
