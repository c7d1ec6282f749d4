package schedule

import (
	"context"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/turn"
)

// promise matches a reply that says a reminder is set, in English, German, Spanish,
// French or Chinese. An offer ("I can remind you") is none.
var promise = lazy.Regexp(`\bi(?:['’]ll| will) (?:make sure to |be sure to )?(?:remind|ping) you|\bi(?:['’]ve| have)? (?:set|scheduled|created|added) (?:up )?(?:a|the|your) (?:\w+ )?reminder|` +
	`\breminder (?:is |has been )?(?:set|scheduled)\b|ich erinnere dich|ich werde dich .{0,40}erinnern|te (?:lo )?recordaré|je (?:te|vous) (?:le )?rappellerai|我会.{0,20}提醒[你您]`)

func promises(reply string) bool {
	reply = strings.ToLower(reply)
	for _, stem := range []string{"remind", "ping you", "erinner", "recordar", "rappel", "提醒"} {
		if strings.Contains(reply, stem) {
			return promise().MatchString(reply)
		}
	}
	return false
}

// Confirm ends a reply with the jobs that its turn has really stored or stopped, and with the
// news that there is none, if the reply promises one.
func (s *Scheduler) Confirm(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		out, err := next(ctx, t)
		if err != nil || t.Origin != turn.FromUser || t.Schema != nil {
			return out, err
		}
		note, readErr := s.confirmation(t, out.Text)
		if readErr != nil {
			s.Log.Error("cannot read the jobs of a turn", "error", readErr)
		}
		out.AppendNote(note)
		return out, nil
	}
}

func (s *Scheduler) confirmation(t *turn.Turn, reply string) (note string, err error) {
	var own []record
	var stopped string
	if t.Acted.Load() || t.Resumed() {
		own, err = recordsOf(jobs.ChangedBy(s.DB.Reader, t.Claim.Run))
		if err == nil {
			stopped, own, err = s.stoppedLines(t.Claim.Run, own)
		}
	}
	for _, job := range own {
		note += "\n" + "⏰ " + job.Summary() + "."
		switch place, err := s.place(s.DB.Reader, &job); {
		case err != nil || job.Delivery.Mode != "announce":
		case !place.HasChat():
			note += " No chat is connected, so you will see its text when you next write."
		case s.sender(s.DB.Reader, &job, place) != "":
			if theirs, err := s.DB.Profile(job.Delivery.Person); err == nil && s.GuessesZone(theirs, place.Role) {
				note += fmt.Sprintf(" %s has set no time zone, so that is in %s.", job.Delivery.Name, job.Schedule.TZ)
			}
		}
	}
	switch {
	case note != "" && s.Dormant != "":
		note += "\n" + s.Dormant
	case note == "" && promises(reply):
		note = "\n(No reminder was created by this message. /cron lists those that exist.)"
	}
	return stopped + note, err
}
