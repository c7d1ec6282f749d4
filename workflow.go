package chela

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/chela-agent/chela/internal/automation/delegate"
	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/automation/workflow"
	"github.com/chela-agent/chela/internal/base/codec"
)

// A Workflow is a routine that the model, /workflows or a job can start.
//
// After a restart, an approval or a subagent, Run is called again from its start, and
// steps that have finished give their stored results. So it must act, and learn what
// may change, only through steps, and return any error of theirs that it cannot handle.
type Workflow struct {
	Name, Description string
	// Input is the JSON Schema of the input.
	Input json.RawMessage
	// Uses, unless it is nil, names the only tools that it may call. Subagents need "task".
	Uses []string
	Run  func(ctx context.Context, flow *Flow, input json.RawMessage) (string, error)

	mistake error
}

// NewWorkflow makes a workflow of a function, as [NewTool] makes a tool.
func NewWorkflow[Input, Result any](name, description string, run func(context.Context, *Flow, Input) (Result, error)) Workflow {
	w := Workflow{Name: name, Description: description}
	w.Input, w.mistake = schemaFor[Input]()
	w.Run = func(ctx context.Context, flow *Flow, raw json.RawMessage) (string, error) {
		return typed(raw, func(input Input) (Result, error) { return run(ctx, flow, input) })
	}
	return w
}

// AddWorkflow adds workflows. A saved one of the same name takes an added one's place.
func (a *App) AddWorkflow(workflows ...Workflow) {
	for _, w := range workflows {
		a.extras.Workflows = append(a.extras.Workflows, &workflow.Workflow{
			Name: strings.ToLower(w.Name), Description: w.Description, Uses: w.Uses, Input: a.check("workflow", w.Name, w.Run != nil, w.Input, w.mistake),
			Run: func(ctx context.Context, host *script.Host, input codec.Raw) (string, error) {
				return w.Run(ctx, &Flow{host}, json.RawMessage(input))
			},
		})
	}
}

// A Flow takes the steps of one run, for one goroutine.
type Flow struct{ host *script.Host }

// A Step is one thing that a workflow does.
type Step struct {
	step    script.Step
	mistake error
}

// UseTool is a step that calls a tool with the rights of whoever started the run. args
// is encoded as JSON.
func UseTool(name string, args any) Step {
	data, err := json.Marshal(args)
	return Step{script.Step{Tool: name, Args: data}, err}
}

// A Question is one call of a model, with no tools. Only Prompt is needed.
type Question struct {
	Prompt, System, Model string
	// Schema is the JSON Schema of the answer.
	Schema json.RawMessage
}

// AskModel is a step that asks a model.
func AskModel(q Question) Step {
	return Step{step: script.Step{Question: &script.Question{Prompt: q.Prompt, System: q.System, Model: q.Model, Schema: codec.Raw(q.Schema)}}}
}

// AskSubagent is a step that gives a task to a kind of subagent.
func AskSubagent(kind, task string) Step {
	return UseTool("task", map[string]string{"subagent_type": kind, "description": task})
}

// AskAgent is a step that gives a task to another agent.
func AskAgent(id, task string) Step {
	return UseTool("task", map[string]string{"subagent_type": delegate.GeneralPurpose, "agentId": id, "description": task})
}

// Progress is a step that shows a line in the chat.
func Progress(text string) Step { return Step{step: script.Step{Progress: text}} }

// Do takes a step and returns its text.
func (f *Flow) Do(ctx context.Context, s Step) (string, error) {
	if s.mistake != nil {
		return "", s.mistake
	}
	return f.host.One(ctx, s.step)
}

// A StepResult is what came of one of several steps.
type StepResult struct {
	Text string
	Err  error
}

// Parallel takes steps side by side, except those with effects, and returns their
// results in order. Its own error means that the run cannot go on now.
func (f *Flow) Parallel(ctx context.Context, steps ...Step) ([]StepResult, error) {
	var round []script.Step
	for _, s := range steps {
		if s.mistake != nil {
			return nil, s.mistake
		}
		round = append(round, s.step)
	}
	done, err := f.host.Round(ctx, round)
	results := make([]StepResult, len(done))
	for i, r := range done {
		results[i].Text = r.Text
		if r.Failed {
			results[i] = StepResult{Err: errors.New(r.Text)}
		}
	}
	return results, err
}
