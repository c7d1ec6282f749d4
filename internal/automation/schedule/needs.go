package schedule

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// needs lets only a reminder to the same chat pass unasked after outside text.
func (s *Scheduler) needs(_ context.Context, t *turn.Turn, args toolArgs) ([]tool.Need, error) {
	spec := args.Job
	if args.Action == "update" || args.Action == "run" {
		id, err := s.jobID(s.DB.Reader, author(t), args)
		if err != nil {
			return nil, err
		}
		job, err := findIntact(s.DB.Reader, author(t), id)
		if err != nil {
			return nil, err
		}
		spec = job.patched(spec)
	} else if args.Action != "add" {
		return nil, nil
	}
	if err := spec.complete(); err != nil {
		return nil, err
	}
	switch p := spec.Payload; {
	case p.Kind == Watch && !t.MayUse("exec"):
		return nil, refuse("A watch runs a command, and this conversation may not.")
	case p.Kind == Workflow && !t.MayUse(policy.WorkflowPrefix+p.Workflow):
		return nil, refuse("This conversation may not run the workflow %q.", p.Workflow)
	case p.Kind == Reminder && !spec.Delivery.elsewhere():
		return nil, nil
	}
	return []tool.Need{tool.Risky(spec.asAction(args.Action))}, nil
}

// asAction says in words all that a job would do, for a question about it.
func (spec Spec) asAction(action string) string {
	verb := map[string]string{"add": "schedule", "update": "change", "run": "run now"}[action]
	pace := spec.Schedule.String()
	if words, ok := inWords(spec.Schedule.Expr); ok {
		pace = words
	}
	if spec.Schedule.At != "" {
		pace = "once, " + spec.Schedule.At
	}
	text := fmt.Sprintf("%s the job %q (%s)", verb, spec.Name, pace)
	if spec.Delivery.elsewhere() {
		text += ", which writes to " + strings.TrimSpace(spec.Delivery.Channel+" "+spec.Delivery.To)
	}
	switch p := spec.Payload; p.Kind {
	case Reminder:
		return text + ". It sends this:\n" + p.Text
	case Workflow:
		return text + fmt.Sprintf(". It runs the workflow %s with:\n%s", p.Workflow, p.Input)
	case Watch:
		return text + fmt.Sprintf(". It runs this command:\n%s\nWhen the output changes, I will act on this:\n%s", p.Command, cmp.Or(p.Message, "(tell the user)"))
	default:
		return text + ". Each time, I will act on this:\n" + strings.TrimSpace(p.Message+"\n"+p.Text)
	}
}
