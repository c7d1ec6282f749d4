package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/automation/quiet"
	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// maxJobs is how many jobs, and how many of their runs, a report names.
const maxJobs = 12

// A finding is a part of the answer to "why did it not arrive?".
type finding struct {
	heading string
	lines   []string
}

// why gathers what is known of messages that went astray. Of another person's it has the time and
// the outcome, and never their words, the name of their job or the reply that they got.
func (d *desk) why(ctx context.Context, t *turn.Turn) (string, error) {
	status, err := monitor.StatusMethod.Call(ctx, d.Client, rpc.None{})
	if err != nil {
		return "", err
	}
	zone := d.env.ZoneOf(d.env.DB.Reader, t.User())
	r := inquiry{d, t, func(at time.Time) string { return at.In(zone).Format("Mon 2 Jan 15:04") }}
	jobs, runs, jobsErr := r.jobs()
	held, heldErr := r.held()
	muted, mutedErr := r.muted()
	text := fmt.Sprintf("It is %s (%s). The gateway started %s.", r.at(time.Now()), d.zoneName(t), r.at(status.Started))
	var found bool
	for _, f := range []finding{
		{"Faults", slices.Concat(status.Faults, status.Problems, r.channels(status))}, {"Standing still", r.stuck(status)},
		{"Muted", muted}, {"Ignored, failed or refused", r.dropped(status)}, {"Waiting for the quiet hours to end", held},
		{"Latest runs of jobs and reminders", runs}, {"Jobs and reminders", jobs},
	} {
		if len(f.lines) > 0 {
			text, found = text+"\n\n"+f.heading+":\n- "+strings.Join(f.lines, "\n- "), true
		}
	}
	if found {
		t.Outside.Add("what chat services and jobs reported")
	} else {
		text += "\n\nNothing was ignored, failed or refused, nothing waits, and there is no job or reminder. One that the user expected was never set, or has been removed."
	}
	return text + "\n\n" + strings.Join(append(d.caps(ctx), d.quietHours()), "\n"), errors.Join(jobsErr, heldErr, mutedErr)
}

type inquiry struct {
	*desk
	turn *turn.Turn
	at   func(time.Time) string
}

func (r inquiry) nameOf(user string) string { return r.env.NameOf(r.env.DB.Reader, user) }

func (r inquiry) channels(status monitor.StatusReport) (lines []string) {
	if !status.Serving {
		lines = append(lines, "no gateway is running, so no chat is answered and no job fires")
	}
	for _, c := range status.Channels {
		if c.LastError != "" {
			state := map[bool]string{true: "has stopped", false: "had to reconnect"}[c.Stopped]
			lines = append(lines, fmt.Sprintf("%s: %s %s: %s", r.at(c.ErrorAt), c.Channel, state, c.LastError))
		}
	}
	return lines
}

func (r inquiry) stuck(status monitor.StatusReport) (lines []string) {
	for _, s := range status.Activity.Stuck {
		if s.Run != r.turn.Claim.Run {
			lines = append(lines, fmt.Sprintf("since %s: %s is %s", r.at(s.Since), r.nameOf(s.Where), s.Doing))
		}
	}
	return lines
}

func (r inquiry) dropped(status monitor.StatusReport) (lines []string) {
	for _, loss := range status.Activity.Dropped {
		what := map[string]string{"ignored": "a message from %s was ignored", "failed": "a request in %s failed", "undelivered": "the chat %s refused a message"}[loss.Kind]
		// What a sender was told may quote them.
		if loss.Kind == "failed" && loss.Where != string(r.turn.Session) {
			loss.Reason = "its sender was told why"
		}
		lines = append(lines, fmt.Sprintf("%s: %s: %s", r.at(loss.Time), fmt.Sprintf(what, r.nameOf(loss.Where)), textfile.Excerpt(loss.Reason, 300)))
	}
	return lines
}

func (r inquiry) held() (lines []string, err error) {
	notices, err := quiet.Held.GetOrReset(r.env.DB.Reader)
	for _, notice := range notices[:min(len(notices), maxJobs)] {
		lines = append(lines, "a notice for "+r.nameOf(r.Routes().UserAt(r.env.DB.Reader, notice.To)))
	}
	return lines, err
}

// muted names those who take no messages from the asker, who is told so whenever they send one.
func (r inquiry) muted() (lines []string, err error) {
	db := r.env.DB.Reader
	people, err := r.Routes().Household(db)
	for _, p := range people {
		if to, err := r.Routes().PersonPlace(db, r.turn.Authority, "", p.User); err == nil && r.Routes().CheckMuted(db, r.turn.Authority, to) != nil {
			lines = append(lines, p.Called()+" has muted the user. A reminder for them is delivered to the user instead, and a message is refused")
		}
	}
	return lines, err
}

func (r inquiry) jobs() (jobs, runs []string, err error) {
	rows, err := store.Jobs[schedule.Job]{}.List(r.env.DB.Reader, "")
	if err != nil {
		return nil, nil, err
	}
	names := map[string]string{}
	for _, row := range rows {
		job, own := row.Body, row.Body.User == r.turn.User() || row.Body.User == turn.HostUser
		names[row.ID] = "a job of " + r.nameOf(row.User)
		if own {
			names[row.ID] = fmt.Sprintf("the job %q", textfile.Excerpt(job.Name, 80))
		}
		state := "is not due at any time"
		switch {
		case row.Damaged:
			state = "is damaged"
		case job.Enabled != nil && !*job.Enabled:
			state = "is switched off"
		case job.State.NextRunAtMs != 0:
			state = "is next due " + r.at(time.UnixMilli(job.State.NextRunAtMs))
		}
		if own && job.State.LastError != "" {
			state += "; it last failed with: " + textfile.Excerpt(job.State.LastError, 300)
		}
		jobs = append(jobs, names[row.ID]+" "+state)
	}
	if more := len(jobs) - maxJobs; more > 0 {
		jobs = append(jobs[:maxJobs], fmt.Sprintf("and %d more, which are due later", more))
	}
	latest, err := r.env.DB.JobRuns("", maxJobs)
	for _, run := range latest {
		sent := map[string]string{
			"none": "it sent nothing", "pending": "its message still waits for the chat", "delivered": "the chat took its message",
			"failed": "its message did not arrive: " + run.DeliveryError, "shown": "its message reached no chat, and was shown later",
		}[run.Delivery]
		runs = append(runs, fmt.Sprintf("%s, due %s, ran %s with the status %s; %s",
			cmp.Or(names[run.Job], "a job that is over"), r.at(time.UnixMilli(run.DueMs)), r.at(time.UnixMilli(run.StartedMs)), run.Status, sent))
	}
	return jobs, runs, err
}
