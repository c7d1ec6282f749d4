package schedule

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// needs lets only a reminder to the same chat, and a job's move or pause, pass unasked after outside text.
func (s *Scheduler) needs(_ context.Context, t *turn.Turn, args toolArgs) ([]tool.Need, error) {
	spec, retimed, before := args.Job, false, Delivery{}
	if args.Action == "update" || args.Action == "run" {
		id, err := s.jobID(s.DB.Reader, author(t), args)
		if err != nil {
			return nil, err
		}
		job, err := findIntact(s.DB.Reader, author(t), id)
		if err != nil {
			return nil, err
		}
		retimed = args.Action == "update" && t.Outside.Seen() && s.onlyRetimes(t, job.Spec, spec)
		spec, before = job.patched(spec), job.Delivery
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
	case spec.Delivery.To != "" && t.Role != turn.Owner && !t.MayUse(policy.TellTool):
		return nil, refuse("This conversation may not send to other people.")
	case spec.Delivery.Mode == toWebhook && t.Role != turn.Owner:
		return nil, errOwnersWebhook
	case spec.Delivery.Mode == toWebhook && spec.Delivery != before:
		// The address is sent the token, and may be inside the owner's network.
		return []tool.Need{{Action: spec.asAction(args.Action, spec.Delivery.To)}}, nil
	case spec.Delivery.Mode == toWebhook && !retimed:
		return []tool.Need{tool.Risky(spec.asAction(args.Action, spec.Delivery.To))}, nil
	case retimed, p.Kind == Reminder && !spec.Delivery.elsewhere():
		return nil, nil
	}
	reader, err := s.reader(t, spec.Delivery, args.Job.Delivery.To != "")
	return []tool.Need{tool.Risky(spec.asAction(args.Action, reader))}, err
}

// reader says to whom a delivery goes. One that has just been given is refused if that is nobody.
func (s *Scheduler) reader(t *turn.Turn, d Delivery, given bool) (string, error) {
	db := s.DB.Reader
	if given {
		if err := s.direct(db, author(t), &d); err != nil {
			return "", err
		}
	}
	if s.Addressee != nil && t.Role == turn.Owner && d.To != "" {
		if to, err := s.Places.Place(db, t.Agent(), d.Channel, d.To); err == nil {
			return s.Addressee(db, t.Authority, to.Address), nil
		}
	}
	return cmp.Or(d.Name, strings.TrimSpace(d.Channel+" "+d.To)), nil
}

// asAction says in words all that a job would do, for a question about it.
func (spec Spec) asAction(action, reader string) string {
	verb := map[string]string{"add": "schedule", "update": "change", "run": "run now"}[action]
	spec.Schedule.Kind = spec.Schedule.kind()
	pace := strings.TrimSpace(spec.Schedule.String())
	if words, ok := inWords(spec.Schedule.Expr); ok {
		pace = words
	}
	if spec.Schedule.At != "" {
		pace = "once, " + spec.Schedule.At
	}
	text := fmt.Sprintf("%s the job %q (%s)", verb, spec.Name, pace)
	// A job that was given no name is called by its text, which follows in full.
	if p := spec.Payload; spec.Name == textfile.Excerpt(cmp.Or(p.Command, p.Workflow, p.Message, p.Text), maxNameLength) {
		text = fmt.Sprintf("%s a job (%s)", verb, pace)
	}
	if spec.Delivery.elsewhere() || spec.Delivery.Mode == toWebhook {
		text += ", which writes to " + reader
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
