package schedule

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

type remindArgs struct {
	Text string `json:"text" jsonschema:"what to remind of, in the user's language"`
	When string `json:"when" jsonschema:"in English, such as: in 10 minutes, tomorrow 7:45, Friday 16:00, 3 June 12:00, every Monday 6:00"`
	To   string `json:"to,omitzero" jsonschema:"a name, if it is for someone else"`
}

// selfWords are what a model calls the person who asks.
var selfWords = []string{"", "me", "myself", "self", "you", "user", "the user"}

type taskArgs struct {
	Task string `json:"task" jsonschema:"complete instructions for yourself"`
	When string `json:"when" jsonschema:"as for a reminder: tomorrow 7:45, every day 6:00"`
}

type moveArgs struct {
	Name string `json:"name" jsonschema:"words of its text, or its id"`
	When string `json:"when"`
}

// whenPattern keeps a model whose server enforces it from writing an object into the time.
const whenPattern = `^[a-zA-Z0-9 :,.'*/+-]+$`

type cancelArgs struct {
	Name string `json:"name" jsonschema:"words of its text, or its id"`
}

// shortcuts are the everyday uses of the cron tool. They take a time as people say it,
// because models are bad at working out dates.
func shortcuts() []tool.Shortcut {
	remind := tool.NewShortcut("remind", "Set a reminder for a time that the user gives.",
		llm.Example{Request: "Nudge me on Friday at 4pm about the tax form", Args: `{"text": "Tax form", "when": "Friday 4pm"}`},
		func(args remindArgs) (toolArgs, error) {
			add, err := adding(Payload{Kind: Reminder, Text: args.Text}, args.When)
			// Small models fill in every parameter.
			if !slices.Contains(selfWords, strings.ToLower(strings.TrimSpace(args.To))) {
				add.Job.Delivery.To = args.To
			}
			return add, err
		})
	remind.Synonyms = map[string]string{"message": "text", "time": "when", "at": "when", "for": "to", "person": "to"}
	task := tool.NewShortcut("schedule_task", "Schedule work that you do later or regularly, and whose result the user gets.",
		llm.Example{Request: "Every Sunday at 11am, suggest a walk", Args: `{"task": "Suggest a walk.", "when": "every Sunday 11am"}`},
		func(args taskArgs) (toolArgs, error) {
			return adding(Payload{Kind: AgentTurn, Message: args.Task}, args.When)
		})
	task.Synonyms = map[string]string{"text": "task", "message": "task", "time": "when", "at": "when"}
	list := tool.NewShortcut("list_reminders", "List reminders and scheduled tasks.", llm.Example{},
		func(struct{}) (toolArgs, error) { return toolArgs{Action: "list"}, nil })
	cancel := tool.NewShortcut("cancel_reminder", "Cancel a reminder or a scheduled task.", llm.Example{},
		func(args cancelArgs) (toolArgs, error) {
			return toolArgs{Action: "remove", Which: args.Name}, nil
		})
	cancel.Synonyms = map[string]string{"id": "name", "jobId": "name", "text": "name"}
	move := tool.NewShortcut("move_reminder", "Change the time of an existing reminder or task.", llm.Example{},
		func(args moveArgs) (toolArgs, error) {
			when, err := ParseWhen(args.When)
			return toolArgs{Action: "update", Which: args.Name, Job: Spec{Schedule: when}}, err
		})
	move.Synonyms = cancel.Synonyms
	for _, timed := range []tool.Shortcut{remind, task, move} {
		timed.Schema.Properties["when"].Pattern = whenPattern
	}
	return []tool.Shortcut{remind, task, list, cancel, move}
}

func adding(payload Payload, phrase string) (toolArgs, error) {
	when, err := ParseWhen(phrase)
	return toolArgs{Action: "add", Job: Spec{Schedule: when, Payload: payload}}, err
}

// genericJobWords are words that people use for a job, and that are no part of its name.
var genericJobWords = []string{"a", "about", "for", "job", "my", "of", "reminder", "task", "the", "to"}

// named returns the job that has a name as its id, or else the asker's own that has all of its
// words. It guesses nothing: for no job or several, the error lists those to choose from.
func (s *Scheduler) named(db store.Reader, by Author, name string) (string, error) {
	if job, err := find(db, by, name); err == nil {
		return job.ID, nil
	}
	all, err := s.List(db, by)
	if err != nil {
		return "", err
	}
	wanted := slices.DeleteFunc(wordsOf(name), func(word string) bool { return slices.Contains(genericJobWords, word) })
	var matching []Job
	for _, job := range all {
		if strings.EqualFold(job.ID, strings.TrimSpace(name)) {
			return job.ID, nil
		}
		own := job.User == by.User() || job.Role == turn.Owner && by.Role == turn.Owner
		rightKind := job.Payload.Kind == Reminder || !slices.Contains(wordsOf(name), "reminder")
		has := wordsOf(job.Name + " " + job.Payload.Text)
		if own && rightKind && len(wanted) > 0 && !slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(has, word) }) {
			matching = append(matching, job)
		}
	}
	switch {
	case len(matching) == 1:
		return matching[0].ID, nil
	case len(matching) > 1:
		return "", refuse("Nothing was changed, because %q fits several. Ask which is meant, and give its id:\n%s", name, summaries(matching))
	}
	return "", refuse("Nothing was changed, because %q fits none. Give the id, which is in brackets:\n%s", name, summaries(all))
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
