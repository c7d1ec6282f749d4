// Package script runs programs that call tools: JavaScript in a confined child
// process, and routines written in Go.
//
// A program asks for steps in rounds, and gets their results in the order of asking.
// Each step is journalled, so after a kill or a wait the program runs again from its
// start, takes the same path, and repeats nothing.
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// A Step is one thing that a program asks for. One of its fields is set, or Tool with Args.
type Step struct {
	Tool     string    `json:"tool,omitzero"`
	Args     codec.Raw `json:"args,omitzero"`
	Question *Question `json:"question,omitzero"`
	// Progress is a line for the chat.
	Progress string `json:"progress,omitzero"`
}

// A Question is one call of a model, with no tools.
type Question struct {
	Prompt string    `json:"prompt"`
	System string    `json:"system,omitzero"`
	Model  string    `json:"model,omitzero"`
	Schema codec.Raw `json:"schema,omitzero"`
}

// A Result is what came of a step.
type Result struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed"`
}

// A Host takes the steps of one program.
type Host struct {
	Turn  *turn.Turn
	Frame *gate.Frame
	// Offers narrows the turn's tools to those of the program.
	Offers func(tool string) bool
	// Model returns a model by name, or the turn's own. Without it a program can
	// neither ask one nor report progress.
	Model func(name string) (llm.Model, error)
	// MaxSteps caps all steps, and FanOut those that run at once.
	MaxSteps, FanOut int

	steps int
	// halt is why no more steps can be taken.
	halt error
}

// Tools lists what the program can call.
func (h *Host) Tools() (names []string) {
	for _, tool := range h.Frame.Allowed() {
		if h.Offers(tool.Name) {
			names = append(names, tool.Name)
		}
	}
	return names
}

// Halted returns the error that ended the program's steps, or nil. It is what the
// program's tool must return.
func (h *Host) Halted() error { return h.halt }

// Round takes steps: side by side where they have no effects, else in order.
func (h *Host) Round(ctx context.Context, steps []Step) ([]Result, error) {
	h.steps += len(steps)
	if h.steps > h.MaxSteps && h.halt == nil {
		h.halt = fmt.Errorf("the program asked for more than its %d steps; do less in one run", h.MaxSteps)
	}
	results := make([]Result, len(steps))
	for done := 0; done < len(steps) && h.halt == nil; {
		n := 0
		for n < h.FanOut && done+n < len(steps) && h.runsInParallel(steps[done+n]) {
			n++
		}
		var group errgroup.Group
		for range max(n, 1) {
			step, result := steps[done], &results[done]
			// Encoding a step cannot fail.
			asked, _ := codec.Marshal(step)
			name := h.Frame.Name(llm.Call{Args: string(asked)})
			group.Go(func() error {
				m, err := h.take(ctx, name, step)
				*result = Result{m.Text, m.Failed}
				return err
			})
			done++
		}
		h.halt = cmp.Or(group.Wait(), context.Cause(ctx))
	}
	return results, h.halt
}

func (h *Host) runsInParallel(s Step) bool {
	return s.Question != nil || s.Tool != "" && h.Frame.ReadOnly(llm.Call{Name: s.Tool})
}

func (h *Host) take(ctx context.Context, name gate.StepName, s Step) (llm.Message, error) {
	switch {
	case s.Tool != "" && h.Offers(s.Tool):
		return h.Frame.Call(ctx, name, llm.Call{Name: s.Tool, Args: string(s.Args)})
	case s.Tool != "" || h.Model == nil:
		return llm.Message{Text: fmt.Sprintf("%s is not available here; the tools are %q", cmp.Or(s.Tool, "that"), h.Tools()), Failed: true}, nil
	case s.Question != nil:
		return h.Frame.Once(name, func() (llm.Message, error) { return h.ask(ctx, s.Question) }, nil)
	}
	return h.Frame.Once(name, func() (llm.Message, error) { return llm.Message{}, nil }, func(tx *store.Tx) error { return h.report(tx, s.Progress) })
}

func (h *Host) ask(ctx context.Context, q *Question) (llm.Message, error) {
	model, err := h.Model(q.Model)
	var reply llm.Message
	if err == nil {
		req := &llm.Request{System: q.System, Messages: []llm.Message{{Role: llm.User, Text: q.Prompt}}, Schema: q.Schema, TryOnce: !h.Turn.OutageSince.IsZero()}
		reply, err = model.Generate(ctx, req, func(llm.Delta) {})
	}
	if err != nil && ctx.Err() == nil {
		err = h.Frame.WaitOutOutage(err)
	}
	if errors.Is(err, turn.ErrWaiting) {
		return llm.Message{}, err
	}
	if err != nil {
		return llm.Message{Text: turn.Explain(err), Failed: true}, context.Cause(ctx)
	}
	if q.Schema != nil && !codec.Raw(reply.Text).IsValid() {
		return llm.Message{Text: "the model did not answer in JSON: " + textfile.Excerpt(reply.Text, 200), Failed: true}, nil
	}
	return llm.Message{Text: reply.Text}, nil
}

func (h *Host) report(tx *store.Tx, text string) error {
	t := h.Turn
	text = textfile.Excerpt(h.Frame.Redact(text), 500)
	tx.AfterCommit(func() { t.Emit(turn.Event{Kind: turn.EventNotice, Text: text}) })
	heard := t.Delivers() || t.ReplyTo != nil
	if to := cmp.Or(t.ReplyTo, &t.Authority); heard && to.HasChat() && text != "" {
		return tx.QueueDelivery("", to.Address, chat.Reply{Text: text})
	}
	return nil
}

// One takes a single step, whose failure is an error.
func (h *Host) One(ctx context.Context, step Step) (string, error) {
	results, err := h.Round(ctx, []Step{step})
	if err == nil && results[0].Failed {
		return "", errors.New(results[0].Text)
	}
	return results[0].Text, err
}
