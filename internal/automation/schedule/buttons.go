package schedule

import (
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const reminderKind = "reminder"

// reminderOptions are the buttons of a reminder, and snoozes says how long each puts it off.
var (
	reminderOptions = []string{"Done", "Snooze 10 min", "Snooze 1 hour"}
	snoozes         = []time.Duration{0, 10 * time.Minute, time.Hour}
)

// withButtons returns a job's text as a chat gets it. In a group, only the author can answer a reminder.
func (s *Scheduler) withButtons(tx *store.Tx, job *record, end runOutcome, to turn.Authority, content store.ChoiceContent) (chat.Reply, error) {
	if s.Choices == nil || content.Subject == "" || !to.HasChat() || to.Role == "" && !to.Group {
		return chat.Reply{Text: content.Text}, nil
	}
	reader := to.User()
	if to.Group {
		reader = job.User
	}
	content.Kind, content.Options = reminderKind, reminderOptions
	return s.Choices.Offer(tx, end.run, to, reader, content)
}

// answerReminder implements [choice.Handler]. A snoozed reminder is a new one of its reader's,
// so one that repeats keeps its times.
func (s *Scheduler) answerReminder(tx *store.Tx, call feature.Call, c store.Choice, option int) (string, error) {
	if snoozes[option] == 0 {
		return "✓ Done", nil
	}
	by := Author{Requester: Requester{call.Authority, len(c.Outside) > 0}}
	job, err := s.Add(tx, by, Spec{Schedule: When{At: snoozes[option].String()}, Payload: Payload{Kind: Reminder, Text: c.Subject}})
	if err != nil {
		return "", err
	}
	return "💤 Snoozed until " + time.UnixMilli(job.State.NextRunAtMs).In(job.Schedule.zone()).Format("15:04 MST"), nil
}
