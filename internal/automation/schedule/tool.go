package schedule

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

type toolArgs struct {
	Action string `json:"action"`
	Job    Spec   `json:"job,omitzero"`
	JobID  string `json:"jobId,omitzero"`
	// Which names a job by its words, for the shortcuts.
	Which string `json:"which,omitzero"`
	// IncludeDisabled is OpenClaw's. The list always has them.
	IncludeDisabled bool `json:"includeDisabled,omitzero"`
}

// strictly is [tool.Typed], but refuses any argument, at any depth, that would be without effect.
func strictly[Result any](f func(context.Context, *turn.Turn, toolArgs) (Result, error)) func(context.Context, *turn.Turn, codec.Raw) (Result, error) {
	return func(ctx context.Context, t *turn.Turn, raw codec.Raw) (result Result, err error) {
		var args toolArgs
		if err := codec.UnmarshalStrict(withoutBlanks(raw), &args); err != nil {
			return result, fmt.Errorf("invalid arguments: %w\nThe tool takes action, jobId and job. A job is %s", err, jobShape)
		}
		args.Job.Delivery.Person, args.Job.Delivery.Name = "", ""
		if err := cmp.Or(args.Job.liftDelivery(), args.checkUsed(t)); err != nil {
			return result, err
		}
		return f(ctx, t, args)
	}
}

// withoutBlanks takes out the members with which models fill the fields that they have no use
// for. A false stays, since it switches something off, and so does all within a workflow's input.
func withoutBlanks(raw codec.Raw) codec.Raw {
	var prune func(raw codec.Raw, depth int) codec.Raw
	prune = func(raw codec.Raw, depth int) codec.Raw {
		var members map[string]codec.Raw
		if depth == 0 || raw.Kind() != '{' || codec.Unmarshal(raw, &members) != nil {
			return raw
		}
		for name, member := range members {
			if name == "input" && member.Kind() != 'n' {
				continue
			}
			members[name] = prune(member, depth-1)
			if isBlank(members[name]) {
				delete(members, name)
			}
		}
		raw, _ = codec.Marshal(members) // It was just read.
		return raw
	}
	return prune(raw, 3) // The call has a job, which has a schedule, a payload and a delivery.
}

func isBlank(raw codec.Raw) bool {
	return slices.Contains([]string{"", "null", `""`, "0", "[]", "{}"}, string(raw))
}

func (a *toolArgs) checkUsed(t *turn.Turn) error {
	job, hasJob := a.Job, !reflect.ValueOf(a.Job).IsZero()
	switch {
	case hasJob && (a.Action == "run" || a.Action == "remove"):
		return refuse("The action %s takes only jobId. To change the job, use update.", a.Action)
	case !hasJob && a.Action == "update":
		return refuse("Nothing was changed. Put the fields to change in job.")
	case a.JobID != "" && a.Which != "":
		return refuse("jobId and which both name the job. Give only one.")
	case a.Action == "add" && a.JobID != "":
		return refuse("A new job gets an id of its own. Leave jobId out, or use update.")
	case a.Action == "add" && job.SessionKey != "" && turn.ParseSessionKey(string(job.SessionKey), t.Agent()) != t.Session:
		return refuse("A job belongs to the session that makes it. Leave sessionKey out; delivery.to sends its text elsewhere.")
	case job.DeleteAfterRun != nil && *job.DeleteAfterRun && (job.Schedule.EveryMs != 0 || job.Schedule.Expr != ""):
		return refuse("That schedule repeats, so deleteAfterRun would never apply. For one run, use schedule.at.")
	}
	return nil
}

// jobID returns the id of the job that a call is about.
func (s *Scheduler) jobID(db store.Reader, by Author, args toolArgs) (string, error) {
	if args.JobID != "" || args.Action == "add" {
		return args.JobID, nil
	}
	return s.named(db, by, args.Which)
}

// The shape of a job is told in words, at a third of the size of its schema.
const jobShape = `{name, schedule: {at: "20m" or "2027-01-31 09:00"} | {everyMs} | {expr: cron, tz?}, payload: {kind: "reminder", text} (sent as is)` +
	` | {kind: "agentTurn", message} (a task for you, with no chat history) | {kind: "watch", command, message} (wakes you when the command's output changes)` +
	` | {kind: "workflow", workflow, input}, delivery?: {channel, to} (default: this chat) | {mode: "webhook", to: URL}, enabled?}`

// Tool returns the cron tool.
func (s *Scheduler) Tool() *tool.Tool {
	return &tool.Tool{
		Name: "cron", Description: "Add, change, pause, run and remove scheduled jobs, watches and workflows among them. Times are the user's local time.",
		Schema: &jsonschema.Schema{Type: "object", Required: []string{"action"}, Properties: map[string]*jsonschema.Schema{
			"action": {Type: "string", Enum: []any{"add", "list", "update", "remove", "run", "runs", "status"}},
			"job":    {Type: "object", Description: jobShape},
			"jobId":  {Type: "string"},
		}},
		Synonyms: map[string]string{"id": "jobId", "job_id": "jobId", "patch": "job"},
		Example:  llm.Example{Args: `{"action": "add", "job": {"schedule": {"at": "20m"}, "payload": {"kind": "reminder", "text": "Tea"}}}`},
		Class:    tool.Undoable, OnDemand: true, Stores: true, Shortcuts: shortcuts(),
		Needs: strictly(s.needs),
		Run:   strictly(s.runTool),
	}
}

func author(t *turn.Turn) Author {
	return Author{Requester: Requester{t.Authority, t.Outside.Seen()}, Claim: t.Claim, request: &t.Request}
}

func (s *Scheduler) runTool(_ context.Context, t *turn.Turn, args toolArgs) (text string, err error) {
	by := author(t)
	switch args.Action {
	case "list", "status":
		all, err := s.List(s.DB.Reader, by)
		if slices.ContainsFunc(all, func(job Job) bool { return job.outside }) {
			t.Outside.Add("a reminder that was set after outside text")
		}
		if len(all) > 0 { // Without this line, a small model takes the list for an empty one.
			text = fmt.Sprintf("The user has %d scheduled:\n", len(all))
		}
		return text + summaries(all), err
	case "runs":
		// A run's summary may quote a web page.
		t.Outside.Add("the results of scheduled jobs")
		return s.history(s.DB.Reader, by, args.JobID)
	}
	err = s.DB.Advance(t.Claim, func(tx *store.Tx) (err error) {
		text, err = s.change(tx, by, args)
		return err
	})
	return text, err
}

func (s *Scheduler) change(tx *store.Tx, by Author, args toolArgs) (_ string, err error) {
	if args.JobID, err = s.jobID(tx.Reader, by, args); err != nil {
		return "", err
	}
	var job Job
	verb := "Scheduled "
	switch args.Action {
	case "add":
		job, err = s.Add(tx, by, args.Job)
	case "update":
		job, err = s.Update(tx, by, args.JobID, args.Job)
		if on := args.Job.Enabled; err == nil && on != nil && !*on {
			err = noteStopped(tx, by, stoppedJob{ID: job.ID, Name: job.Name})
		}
	case "run":
		verb = "Started "
		job, err = s.RunNow(tx, by, args.JobID)
	default:
		job, err = s.Remove(tx, by, args.JobID)
		if err == nil {
			err = noteStopped(tx, by, stoppedJob{ID: job.ID, Name: job.Name, Removed: true})
		}
		return "Removed " + markdown.Literal(job.Name) + ".", err
	}
	if err != nil {
		return "", err
	}
	return verb + job.Summary() + ".", nil
}

func (s *Scheduler) listing(db store.Reader, by Author) (string, error) {
	all, err := s.List(db, by)
	return summaries(all), err
}

func summaries(jobs []Job) string {
	var lines []string
	for _, job := range jobs {
		lines = append(lines, job.Summary())
	}
	return cmp.Or(strings.Join(lines, "\n"), "Nothing is scheduled.")
}

func (s *Scheduler) history(db store.Reader, by Author, id string) (string, error) {
	runs, err := s.Runs(db, by, id, 10)
	if id == "" {
		// Whose a removed job was is no longer known.
		for i, r := range runs {
			if job, loadErr := load(db, r.Job); loadErr != nil || !by.lists(&job) {
				runs[i].Summary = ""
			}
		}
	}
	var lines []string
	for _, r := range runs {
		if r.DeliveryError != "" {
			r.Delivery += " (" + r.DeliveryError + ")"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s: %s, delivery %s. %s", When{TZ: s.ZoneOf(db, by.User()).String()}.local(r.StartedMs), r.Job, r.Status, r.Delivery, r.Summary)))
	}
	return cmp.Or(strings.Join(lines, "\n"), "It has not run yet."), err
}
