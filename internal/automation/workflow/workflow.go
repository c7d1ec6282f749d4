// Package workflow runs named routines, written in Go or saved as JavaScript. Each is
// a tool, so whatever starts one passes the gate, and so does each of its steps.
package workflow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// A Workflow is a routine with a name.
type Workflow struct {
	Name, Description string
	Input             *jsonschema.Schema
	// Uses, unless it is nil, names the only tools that it may call.
	Uses []string
	// Run is called again from its start after a wait or a restart, so it must act and
	// learn only through steps. It is nil for a saved workflow.
	Run func(ctx context.Context, steps *script.Host, input codec.Raw) (string, error)

	source string
}

// Options configure a [Runner].
type Options struct {
	DB     *store.DB
	Engine *script.Engine
	Roles  policy.Roles
	// Model returns a model by name, or the turn's own.
	Model func(t *turn.Turn, name string) (llm.Model, error)
	// Workspace returns an agent's folder.
	Workspace                           func(agent string) string
	Builtin                             []*Workflow
	MaxRuns, MaxSteps, MaxDepth, FanOut int
}

// A Runner knows the workflows and runs them.
type Runner struct {
	Options
	agents   []string
	mu       sync.Mutex
	catalogs map[string]*catalog // by agent
}

func (r *Runner) tool(w *Workflow) *tool.Tool {
	return &tool.Tool{
		Name: policy.WorkflowPrefix + w.Name, Description: w.Description, Schema: cmp.Or(w.Input, &jsonschema.Schema{Type: "object"}),
		// Each of its steps passes the gate itself.
		Class: tool.Undoable, OnDemand: true, Resumable: true,
		Run: func(ctx context.Context, t *turn.Turn, input codec.Raw) (string, error) {
			return r.run(ctx, t, w, input)
		},
	}
}

type depthKey struct{}

func (r *Runner) run(ctx context.Context, t *turn.Turn, w *Workflow, input codec.Raw) (text string, err error) {
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth >= r.MaxDepth {
		return "", fmt.Errorf("workflows may call each other only %d deep (workflows.maxDepth)", r.MaxDepth)
	}
	ctx = context.WithValue(ctx, depthKey{}, depth+1)
	frame := gate.FrameOf(ctx)
	run, err := r.begin(t, frame, w)
	if err != nil {
		return "", err
	}
	host := &script.Host{
		Turn: t, Frame: frame, MaxSteps: r.MaxSteps, FanOut: r.FanOut,
		Offers: func(name string) bool {
			return !script.Relays(name) && (run.Uses == nil || policy.Names(run.Uses, name))
		},
		Model: func(name string) (llm.Model, error) { return r.Model(t, name) },
	}
	if w.Run != nil {
		text, err = w.Run(ctx, host, input)
	} else {
		var log string
		text, log, err = r.Engine.Run(ctx, host, run.Source, input)
		text = cmp.Or(text, log)
	}
	err = cmp.Or(host.Halted(), err)
	switch {
	case errors.Is(err, turn.ErrWaiting), err != nil && errors.Is(context.Cause(ctx), turn.ErrShutdown):
		return "", err
	case errors.Is(err, turn.ErrStopped):
		run.Status = turn.Stopped
	case err != nil:
		run.Status, run.Result = turn.Failed, err.Error()
	default:
		text = cmp.Or(text, "The workflow has ended.")
		run.Status, run.Result = turn.Done, text
	}
	run.Result = textfile.Head(frame.Redact(run.Result), 2000)
	return text, errors.Join(err, r.DB.Advance(t.Claim, func(tx *store.Tx) error { return tx.PutWorkflowRun(&run) }))
}

// begin returns the record of the current call's run. It keeps the workflow as it was
// at first, so that an edit cannot change the path of a run that resumes.
func (r *Runner) begin(t *turn.Turn, frame *gate.Frame, w *Workflow) (run store.WorkflowRun, err error) {
	run = store.WorkflowRun{
		ID: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, t.Claim.Run, frame.Key)))[:8], Name: w.Name, Source: w.source, Uses: w.Uses,
		Run: t.Claim.Run, Session: t.Session, Home: cmp.Or(t.ReplyTo, &t.Authority).Session, User: t.User(), Status: turn.Running, Started: time.Now(),
	}
	err = r.DB.Advance(t.Claim, func(tx *store.Tx) error {
		runs, err := tx.WorkflowRuns()
		if i := slices.IndexFunc(runs, func(other store.WorkflowRun) bool { return other.ID == run.ID }); i >= 0 {
			if runs[i].Damaged {
				return errors.New("the record of this workflow run is damaged, so it cannot go on; start it again")
			}
			run = runs[i]
			return nil
		}
		runs = slices.DeleteFunc(runs, func(other store.WorkflowRun) bool { return other.Status != turn.Running })
		if len(runs) >= r.MaxRuns {
			return fmt.Errorf("%d workflows are running, which is the most (workflows.maxConcurrentRuns); try again later", len(runs))
		}
		return errors.Join(err, tx.PutWorkflowRun(&run))
	})
	return run, err
}

// stopping ends the runs that report to a session from another.
func (r *Runner) stopping(tx *store.Tx, home turn.SessionKey) error {
	runs, err := tx.WorkflowRuns()
	for _, run := range runs {
		if err == nil && run.Status == turn.Running && run.Home == home && run.Session != home {
			_, err = tx.StopRun(run.Session, run.Run, run.User)
		}
	}
	return err
}
