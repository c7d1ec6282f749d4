package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// One reply takes up to maxMissedRuns missed runs, until their text exceeds maxMissedBytes.
// The rest wait for the next.
const maxMissedRuns, maxMissedBytes = 200, 16 << 10

// reader names a person across channels, as far as that can be known: the owner is one everywhere.
func reader(who turn.Authority) string {
	if who.Role == turn.Owner {
		return "owner"
	}
	return who.User()
}

// address notes who is shown a run's text if it does not reach its place. For a group or a
// stranger's chat, that is whoever made the job.
func address(tx *store.Tx, job *record, end runOutcome, place turn.Authority, text string) error {
	if place.HasChat() {
		text = ""
	}
	if place.Group || place.Role == "" {
		place = job.By.Authority
	}
	return tx.AddressJobRun(end.run, reader(place), text, end.untrusted)
}

// ShowMissed ends the reply to a person with the texts of jobs that did not reach them.
func (s *Scheduler) ShowMissed(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		out, err := next(ctx, t)
		if err != nil || !isContact(t) {
			return out, err
		}
		note, readErr := s.takeMissed(t)
		if readErr != nil {
			s.Log.Error("cannot show the reminders that reached no chat", "error", readErr)
			return out, nil
		}
		out.AppendNote(note)
		return out, nil
	}
}

// isContact reports whether a person reads a turn's reply in private. A completion with no session
// of its own may be a program's, such as a chat app that asks for a title.
func isContact(t *turn.Turn) bool {
	sessionless := t.Session == turn.NewSessionKey(t.Agent(), "openai", string(t.Run()))
	return t.Origin == turn.FromUser && t.Schema == nil && !t.Group && !t.Silent && !sessionless
}

// takeMissed returns what a turn's sender has missed, and marks it as shown by that turn. If the
// turn runs again after a kill, it gets the same.
func (s *Scheduler) takeMissed(t *turn.Turn) (note string, err error) {
	if some, err := s.DB.MissedBy(reader(t.Authority), t.Claim.Run, 1); len(some) == 0 {
		return "", err
	}
	err = s.DB.Advance(t.Claim, func(tx *store.Tx) error {
		missed, err := tx.MissedBy(reader(t.Authority), t.Claim.Run, maxMissedRuns)
		for note = ""; err == nil && len(missed) > 0 && len(note) < maxMissedBytes; {
			// Runs of a job that say the same are shown as one.
			first, times := missed[0], 0
			missed = slices.DeleteFunc(missed, func(m store.Missed) bool {
				if m.Job != first.Job || m.Text != first.Text {
					return false
				}
				times++
				err = errors.Join(err, markShown(tx, t, m))
				return true
			})
			note += wordMissed(first, times, s.ZoneOf(tx.Reader, t.User()))
		}
		return err
	})
	return note, err
}

func markShown(tx *store.Tx, t *turn.Turn, m store.Missed) error {
	if m.Untrusted {
		if err := tx.NoteOutside(t.Claim.Conversation, "the text of a scheduled job that had read outside text"); err != nil {
			return err
		}
	}
	return tx.MarkShown(m.Run, t.Claim.Run)
}

func wordMissed(m store.Missed, times int, zone *time.Location) string {
	when := When{TZ: zone.String()}.local(m.RanMs)
	if times > 1 {
		when = fmt.Sprintf("%d times since %s", times, when)
	}
	return fmt.Sprintf("\nThis reached no chat (%s):\n%s\n", when, m.Text)
}

// keepMissed leaves for the next contact what a turn had taken, if it ends without its reply.
func keepMissed(tx *store.Tx, e store.Ending) error {
	if e.Request.Origin != turn.FromUser || e.Status == turn.Done {
		return nil
	}
	return tx.UnmarkShown(e.Run)
}
