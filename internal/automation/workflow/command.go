package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const errUsage = turn.Notice("Write /workflows to list them, /workflows run with a name and any input as JSON, /workflows runs, or /workflows status or cancel with a run's id.")

// Command returns /workflows.
func (r *Runner) Command() feature.Command {
	return feature.Command{Name: "workflows", Description: "list workflows, run one, or see and cancel runs", Run: func(tx *store.Tx, call feature.Call) (string, error) {
		verb, rest, _ := strings.Cut(call.Args, " ")
		name, input, _ := strings.Cut(strings.TrimSpace(rest), " ")
		verb = strings.ToLower(verb)
		switch {
		case verb == "" || verb == "list":
			return r.list(call), nil
		case verb == "run" && name != "":
			return r.start(tx, call, name, strings.TrimSpace(input))
		case verb == "runs" || (verb == "status" || verb == "cancel") && name != "":
			return manage(tx, call, verb, name)
		}
		return "", errUsage
	}}
}

func (r *Runner) allowed(call feature.Call) []*Workflow {
	return slices.DeleteFunc(slices.Clone(r.catalog(call.Agent()).workflows), func(w *Workflow) bool {
		return !r.Roles[call.Role].MayUse(policy.WorkflowPrefix + w.Name)
	})
}

func (r *Runner) list(call feature.Call) string {
	var lines []string
	for _, w := range r.allowed(call) {
		lines = append(lines, "- `"+w.Name+"`: "+w.Description)
	}
	if call.Role == turn.Owner {
		for _, problem := range r.Problems(call.Agent()) {
			lines = append(lines, "- Problem: "+problem)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "There is no workflow that you may run.")
}

func (r *Runner) start(tx *store.Tx, call feature.Call, name, input string) (string, error) {
	var names []string
	for _, w := range r.allowed(call) {
		names = append(names, w.Name)
	}
	name = strings.ToLower(name)
	if !slices.Contains(names, name) {
		return "", turn.Notice(fmt.Sprintf("There is no workflow %q that you may run; %s", name, suggest.Choice(name, names)))
	}
	if schema := r.catalog(call.Agent()).find(name).Input; input != "" && input[0] != '{' && schema != nil && len(schema.Required) == 1 {
		// Encoding strings cannot fail.
		data, _ := codec.Marshal(map[string]string{schema.Required[0]: input})
		input = string(data)
	}
	if input != "" && !codec.IsObject(input) {
		// Phones type curly quotes.
		input = strings.NewReplacer("“", `"`, "”", `"`).Replace(input)
		if !codec.IsObject(input) {
			return "", turn.Notice(`The input must be a JSON object, such as {"topic": "tides"}.`)
		}
	}
	work := turn.Invoke{Call: llm.Call{Name: policy.WorkflowPrefix + name, Args: input}}
	if !call.Delivers() { // The caller waits for the result.
		return "", call.Ask(tx, call.Text, work)
	}
	req := *call.Request
	req.Awaited = false
	req.Source, req.Work, req.Job, req.Silent, req.ReplyTo = req.Source+":workflow", work, "workflow:"+name, true, new(call.Authority)
	req.Session = turn.NewSessionKey(req.Agent(), turn.WorkflowSession, string(req.Run()))
	return "Started `" + name + "`. Its result will come here.", tx.Publish(&req)
}

func manage(tx *store.Tx, call feature.Call, verb, id string) (string, error) {
	runs, err := tx.WorkflowRuns()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, run := range runs {
		if call.Role != turn.Owner && run.User != call.User() || call.Group && run.Home != call.Session {
			continue
		}
		line := fmt.Sprintf("`%s` (%s): %s, started %s ago", run.Name, run.ID, run.Status, time.Since(run.Started).Round(time.Second))
		switch {
		case verb == "runs" && len(lines) < 20:
			lines = append(lines, "- "+line)
		case verb == "runs" || run.ID != id:
		case verb == "status" && run.Result != "":
			return line + "\n" + markdown.Block(run.Result), nil
		case verb == "status" || run.Status != turn.Running:
			return line, nil
		default:
			_, err := tx.StopRun(run.Session, run.Run, call.User())
			return "Cancelled `" + run.Name + "`.", err
		}
	}
	if verb != "runs" {
		return "", turn.Notice(fmt.Sprintf("There is no run %q. /workflows runs lists them.", id))
	}
	return cmp.Or(strings.Join(lines, "\n"), "No workflow has run yet."), nil
}
