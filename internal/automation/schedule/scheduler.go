package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Places finds chats, and knows who may still use them.
type Places interface {
	CheckAgent(id string) error
	Place(db store.Reader, agent, channel, id string) (turn.Authority, error)
	Standing(db store.Reader, by turn.Authority) (turn.Role, error)
}

// Options configure a [Scheduler].
type Options struct {
	DB     *store.DB
	Log    *slog.Logger
	Places Places
	Roles  policy.Roles
	// ZoneOf returns a user's time zone, and NameOf their name. GuessesZone reports whether that
	// zone is a guess. Only a scheduler with a Household needs the last two.
	ZoneOf      func(db store.Reader, user string) *time.Location
	NameOf      func(db store.Reader, user string) string
	GuessesZone func(store.Profile, turn.Role) bool
	// Household, if set, lets people remind each other. Choices, if set, gives reminders buttons.
	Household Household
	Choices   *choice.Choices
	// Owners returns the chats that hear of a job which keeps failing.
	Owners func(store.Reader) ([]chat.Address, error)
	// CheckModel and CheckWorkflow, if set, say why a job cannot have a model or a workflow.
	CheckModel    func(name string, role turn.Role) error
	CheckWorkflow func(agent, name string) error
	// Recipient, if set, finds the chat that an author means by an id or a name.
	Recipient func(db store.Reader, by turn.Authority, channel, target string) (place turn.Authority, known bool, err error)
	// Addressee, if set, names a chat in a question to an author.
	Addressee func(db store.Reader, by turn.Authority, to chat.Address) string
	// KeptFrom, if set, reports whether a user has accounts of their own that a reader may not reach.
	KeptFrom func(user, reader string) bool
	// Undo, if set, records the changes that turns make.
	Undo *undo.Keeper
	// Dormant says why no job fires in this process, if none does.
	Dormant string
}

// A Scheduler keeps the jobs.
type Scheduler struct {
	Options
	scan damageScan
}

// New returns a scheduler. Nothing fires until [Scheduler.Run].
func New(o Options) *Scheduler { return &Scheduler{Options: o} }

// keptFrom reports whether a job can read what is not for a user. The reader "" is anyone else.
func (s *Scheduler) keptFrom(job *record, reader string) bool {
	return s.KeptFrom != nil && !job.By.Group && s.KeptFrom(job.User, reader)
}

const (
	// maxTimerWait bounds a wait, because timers stand still while a machine sleeps.
	maxTimerWait = time.Minute
	// retryPause is the wait after a job could not be fired, and damagePause that after it
	// was found damaged.
	retryPause, damagePause = 5 * time.Second, time.Hour
	// pruneEvery is how often the old runs of removed jobs are dropped.
	pruneEvery = 24 * time.Hour
	// lateAfter is the delay from which a firing is called late.
	lateAfter      = 2 * time.Minute
	defaultTimeout = 600
	// jobNamePrefix opens the name under which a job's turns are charged.
	jobNamePrefix = "cron:"
)

// Run fires jobs as they fall due, until ctx ends. With no job it does nothing at all.
func (s *Scheduler) Run(ctx context.Context) {
	// latest is the time of the last tick, on the wall clock.
	var latest time.Time
	state := &clockState{held: map[string]time.Time{}}
	clock := lanes.New(1, func(struct{}) time.Duration {
		now := time.Now().Round(0)
		if latest.IsZero() || latest.Sub(now) > clockCorrection {
			if err := s.realign(now); err != nil {
				s.Log.Error("cannot check the jobs' due times; trying again", "error", err)
				return retryPause
			}
		}
		latest = now
		wait, err := s.tick(state)
		if err != nil {
			s.Log.Error("cannot fire a job; trying again", "error", err)
			return retryPause
		}
		return wait
	})
	defer s.DB.Subscribe(store.JobsChanged.On(clock.Wake), store.Rescan.On(clock.Wake)).Cancel()
	clock.Wake(struct{}{})
	<-ctx.Done()
	clock.Close(func() {})
}

// clockState is what [Scheduler.Run] remembers between ticks.
type clockState struct {
	// held says until when each job that cannot be fired is passed over, so that the others run.
	held   map[string]time.Time
	pruned time.Time
}

// tick fires the job that is due first, if any is, and returns the wait until the next tick.
func (s *Scheduler) tick(c *clockState) (time.Duration, error) {
	maps.DeleteFunc(c.held, func(_ string, until time.Time) bool { return !time.Now().Before(until) })
	longestWait := maxTimerWait
	for _, until := range c.held {
		longestWait = min(longestWait, time.Until(until))
	}
	row, err := jobs.Next(s.DB.Reader, slices.Collect(maps.Keys(c.held)))
	switch {
	case errors.Is(err, store.ErrNotFound) && len(c.held) == 0:
		return lanes.Idle, nil
	case errors.Is(err, store.ErrNotFound):
		return max(longestWait, time.Millisecond), nil
	case err != nil:
		return 0, err
	}
	job := recordOf(row)
	if job.damaged() {
		s.Log.Error(damageAdvice(job.ID))
		c.held[job.ID] = time.Now().Add(damagePause)
		return lanes.Now, nil
	}
	if wait := time.Until(time.UnixMilli(job.State.NextRunAtMs)); wait > 0 {
		return min(wait, max(longestWait, time.Millisecond)), nil
	}
	err = s.DB.Update(func(tx *store.Tx) error { return s.fireIfDue(tx, job.ID) })
	if err != nil && !errors.Is(err, store.ErrUnavailable) {
		s.Log.Error("cannot fire a job; trying again", "job", job.ID, "error", err)
		c.held[job.ID] = time.Now().Add(retryPause)
		return lanes.Now, nil
	}
	if err == nil && time.Since(c.pruned) > pruneEvery {
		c.pruned = time.Now()
		s.DB.Later((*store.Tx).ForgetRemovedJobs, func(err error) { s.Log.Warn("cannot drop the runs of removed jobs", "error", err) })
	}
	return lanes.Now, err
}

func (s *Scheduler) fireIfDue(tx *store.Tx, id string) error {
	job, err := load(tx.Reader, id)
	now, due := time.Now(), job.State.NextRunAtMs
	if errors.Is(err, store.ErrNotFound) || err == nil && (due == 0 || due > now.UnixMilli()) {
		return nil
	} else if err != nil {
		return err
	}
	// However many times were missed, they make one run.
	job.State.NextRunAtMs = millis(job.Schedule.Next(now))
	return s.fire(tx, &job, due)
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// fire starts a run of a job, and saves the job.
func (s *Scheduler) fire(tx *store.Tx, job *record, due int64) error {
	now := time.Now()
	job.Firings++
	req := turn.NewRequest(job.By.Authority, turn.FromCron, fmt.Sprintf("cron:%s:%d:%d", job.ID, job.CreatedAtMs, job.Firings), "")
	if err := tx.AddJobRun(job.ID, job.Name, job.User, req.Run(), due); err != nil {
		return err
	}
	if job.State.RunningAtMs != 0 {
		return errors.Join(tx.FinishJobRun(req.Run(), "skipped", "The run before it had not finished.", false), save(tx, job))
	}
	job.State.RunningAtMs = now.UnixMilli()
	var late string
	if now.Sub(time.UnixMilli(due)) >= lateAfter {
		late = "late; it was due " + job.Schedule.local(due)
	}
	err := s.start(tx, job, req, late)
	if refusal, ok := errors.AsType[turn.Notice](err); ok {
		end := runOutcome{run: req.Run(), status: "error", text: string(refusal)}
		if job.event != "" {
			end.event = markdown.Block(job.event)
		}
		return s.conclude(tx, job, end)
	}
	return err
}

func (s *Scheduler) start(tx *store.Tx, job *record, req *turn.Request, late string) (err error) {
	p := job.Payload
	if req.Role, err = s.standing(tx.Reader, job); err != nil {
		return err
	} else if req.Role == "" {
		job.Enabled, job.State.NextRunAtMs = new(false), 0
		return s.conclude(tx, job, runOutcome{run: req.Run(), status: "skipped", text: "Whoever made the job is no longer let in, so it is now disabled."})
	}
	if job.event != "" && p.Kind == Reminder {
		text := "🔔 " + p.Text
		for line := range strings.Lines(job.event) {
			text += "\n" + markdown.Literal(strings.TrimSpace(line))
		}
		return s.conclude(tx, job, runOutcome{run: req.Run(), status: "ok", text: text})
	} else if job.event != "" {
		p.Message += eventHeading + markdown.Block(job.event)
	}
	if p.Kind == Reminder {
		if late != "" {
			late = "\n\n(This reminder is " + late + ".)"
		}
		return s.conclude(tx, job, runOutcome{run: req.Run(), status: "ok", text: "⏰ " + p.Text + late, reminder: p.Text, late: late})
	}
	if err := s.Places.CheckAgent(job.AgentID); err != nil {
		return err
	}
	if err := s.confine(tx.Reader, job, req); err != nil {
		return err
	}
	req.Job, req.Silent, req.Model, req.Think = jobNamePrefix+job.ID, true, p.Model, p.Thinking
	req.TimeoutSeconds, req.Text = cmp.Or(p.TimeoutSeconds, defaultTimeout), briefing(job, late)+p.Text+p.Message
	switch p.Kind {
	case Watch:
		req.Work = turn.Invoke{Call: watchCall(p.Command, req.TimeoutSeconds)}
	case Workflow:
		req.Work = turn.Invoke{Call: llm.Call{Name: policy.WorkflowPrefix + p.Workflow, Args: string(p.Input)}}
	}
	if err := save(tx, job); err != nil {
		return err
	}
	if job.SessionTarget == "isolated" {
		req.Session = turn.NewSessionKey(job.AgentID, turn.CronSession, job.ID)
		return tx.PublishFresh(req, job.By.Claim.Conversation)
	}
	place, err := s.place(tx.Reader, job)
	if err != nil {
		return err
	}
	req.Session, req.Address, req.Sender = place.Session.Of(job.AgentID), place.Address, place.Sender
	return tx.Publish(req)
}

// confine keeps a job's turn within what its author gave it, and what its readers may see.
func (s *Scheduler) confine(db store.Reader, job *record, req *turn.Request) error {
	if given := s.Roles[job.By.Role]; req.Role != job.By.Role && req.Only == nil {
		req.Only = append([]string{}, given.Tools...)
		for _, name := range given.Workflows {
			req.Only = append(req.Only, policy.WorkflowPrefix+name)
		}
	}
	req.Foreign = job.foreign()
	if !job.Delivery.elsewhere() || job.Delivery.Mode == "none" {
		return nil
	}
	place, err := s.place(db, job)
	if _, gone := errors.AsType[turn.Notice](err); gone {
		// The chat is gone, so the job's text will go to its author.
		return nil
	}
	req.Group = req.Group || place.Group || place.Role != turn.Owner || s.keptFrom(job, place.User())
	return err
}

// place returns the chat and session that get a job's text.
func (s *Scheduler) place(db store.Reader, job *record) (turn.Authority, error) {
	by := job.By.Authority
	if job.Delivery.elsewhere() {
		return s.Places.Place(db, job.AgentID, job.Delivery.Channel, job.Delivery.To)
	}
	if by.Address.Chat != "" || by.Role != turn.Owner {
		return by, nil
	}
	place, err := s.Places.Place(db, job.AgentID, "", "")
	if place.Address.Chat == "" {
		return by, err
	}
	return place, err
}

func briefing(job *record, late string) string {
	if late != "" {
		late = " It is " + late + "."
	}
	return fmt.Sprintf("(Your scheduled job %q is running.%s Nobody is waiting to answer questions, so do it now. Your reply goes to the user; reply %s if there is nothing to say.)\n", job.Name, late, turn.NoReply)
}

func watchCall(command string, seconds int) llm.Call {
	// Encoding a string and a number cannot fail.
	args, _ := codec.Marshal(struct {
		Command string `json:"command"`
		Timeout int    `json:"timeout"`
	}{command, seconds})
	return llm.Call{Name: "exec", Args: string(args)}
}
