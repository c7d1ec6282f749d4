// Package agent is the loop that answers a turn: ask the model, run the tools that
// it calls, and ask again.
//
// Each step is journalled before the next begins, and the loop takes its position
// from the journal alone. Resuming after a crash is therefore the same code as
// running for the first time.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/engine/agent/prompt"
	"github.com/chela-agent/chela/internal/engine/outage"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Agent answers turns. It holds no state of its own.
type Agent struct {
	DB     *store.DB
	Log    *slog.Logger
	Prompt *prompt.Builder
	Tools  Toolbox
	// Model chooses the model of a turn.
	Model func(*turn.Turn) (llm.Model, error)
	// UtilityModel chooses the model that writes summaries.
	UtilityModel func(*turn.Turn) (llm.Model, error)
	// KeepRecentTokens is the most history that a compaction leaves as it is.
	KeepRecentTokens int
	// Screen checks a message that is to join a running turn.
	Screen turn.Screen
	Hooks
	// MaxSteps caps the model calls of one turn. Zero scales it with the window.
	MaxSteps int
	// Timeout caps how long a turn may run without a break.
	Timeout time.Duration
}

// A Toolbox offers and runs the tools of a turn.
type Toolbox interface {
	Specs(*turn.Turn) []llm.ToolSpec
	// ReadOnly reports whether a call may run beside others.
	ReadOnly(*turn.Turn, llm.Call) bool
	// Call returns the call's result, also if the tool failed or was refused. An
	// error means that the turn cannot go on.
	Call(context.Context, *turn.Turn, store.CallKey, llm.Call) (llm.Message, error)
}

// Hooks are what features add to an agent.
type Hooks struct {
	Recall []feature.Recaller
	// AroundModel surrounds each of a turn's model calls, the first outermost.
	AroundModel   []feature.ModelWrapper
	Compacting    []feature.CompactionObserver
	BeforeSummary []feature.SummaryHook
}

// HooksOf returns the hooks of features.
func HooksOf(s *feature.Set) Hooks {
	return Hooks{
		Recall:        feature.Collect(s, func(f *feature.Feature) feature.Recaller { return f.Recall }),
		AroundModel:   feature.Collect(s, func(f *feature.Feature) feature.ModelWrapper { return f.AroundModel }),
		Compacting:    feature.Collect(s, func(f *feature.Feature) feature.CompactionObserver { return f.Compacting }),
		BeforeSummary: feature.Collect(s, func(f *feature.Feature) feature.SummaryHook { return f.BeforeSummary }),
	}
}

// Reply has the model answer a turn's message. It is a [turn.Handler].
func (a *Agent) Reply(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
	ctx, cancel := a.withTimeout(ctx, t)
	defer cancel()
	r, err := a.open(t)
	if err != nil {
		return turn.Outcome{}, err
	}
	if err := r.begin(ctx); err != nil {
		return turn.Outcome{}, err
	}
	reply, err := r.loop(ctx)
	if err != nil && ctx.Err() == nil {
		err = outage.Wait(a.DB, t, err)
	}
	if errors.Is(err, turn.ErrWaiting) {
		return turn.Outcome{}, err
	} else if err != nil {
		return r.abandon(err), err
	}
	return r.conclude(reply), nil
}

func (a *Agent) withTimeout(ctx context.Context, t *turn.Turn) (context.Context, context.CancelFunc) {
	timeout, setting := a.Timeout, "agents.defaults.timeoutSeconds"
	if own := time.Duration(t.TimeoutSeconds) * time.Second; own > 0 && own < timeout {
		timeout, setting = own, "the timeout that it was started with"
	}
	return context.WithTimeoutCause(ctx, timeout, turn.Notice(fmt.Sprintf(
		"I stopped after %s, the limit for one turn (%s). Tell me to continue if you want more.", timeout, setting)))
}

// open chooses a turn's model, and reads its conversation.
func (a *Agent) open(t *turn.Turn) (*run, error) {
	model, err := a.Model(t)
	if err != nil {
		return nil, err
	}
	for _, wrap := range slices.Backward(a.AroundModel) {
		model = wrap(t, model)
	}
	t.AnswerWith(model.Info())
	return a.load(t, model)
}

func (a *Agent) load(t *turn.Turn, model llm.Model) (r *run, err error) {
	r = &run{Agent: a, turn: t, model: model, system: a.Prompt.System(t), specs: a.Tools.Specs(t)}
	if err = r.loadWindow(t.Claim); err != nil {
		return nil, fmt.Errorf("read the conversation: %w", err)
	}
	return r, nil
}

// A run is one attempt at a turn.
type run struct {
	*Agent
	turn   *turn.Turn
	model  llm.Model
	system string
	specs  []llm.ToolSpec
	// window ends with this turn's journal.
	window history.Window
	// written is the text so far of the reply that is being asked for.
	written strings.Builder
	// failedCompactions counts the compactions that got nowhere, and compactionErr says why.
	failedCompactions int
	compactionErr     error
}

func (r *run) loop(ctx context.Context) (llm.Message, error) {
	for {
		if err := r.runCalls(ctx); err != nil {
			return llm.Message{}, err // The turn was stopped, or could not be saved. A tool's failure is a result.
		}
		if reason := r.limitReached(); reason != "" {
			return r.wrapUp(ctx, reason)
		}
		reply, err := r.askWithin(ctx, func(*llm.Request) {})
		if errors.Is(err, errEmpty) {
			return llm.Message{}, r.explainSilence()
		} else if err != nil {
			return llm.Message{}, fmt.Errorf("ask the model: %w", err)
		}
		if len(reply.Calls) == 0 {
			return reply, nil
		}
		if err := r.record(reply); err != nil {
			return llm.Message{}, err
		}
	}
}

func (r *run) conclude(reply llm.Message) turn.Outcome {
	out := turn.Outcome{Text: reply.Text, History: []llm.Message{reply}, Usage: r.usage().Plus(reply.Usage)}
	if reply.Stop == llm.StopLength {
		out.Text += "\n\n(The reply was cut off at the model's output limit.)"
	}
	if r.turn.Guided { // A small model says that it has done what has just failed.
		if steps, _ := r.steps(); failedInARow(steps) > 0 {
			out.Text += fmt.Sprintf("\n\n(My last step, `%s`, failed.)", steps[len(steps)-1].name)
		}
	}
	return out
}

// abandon closes the record of a turn that ends without an answer, so that the
// model does not take up the request again at the next turn.
func (r *run) abandon(cause error) turn.Outcome {
	note := llm.Message{Role: llm.Assistant, Stop: llm.StopError, Text: "(This turn failed: " + turn.Explain(cause) + ")"}
	if errors.Is(cause, turn.ErrStopped) {
		note.Stop, note.Text = llm.StopAborted, chat.Join("\n\n", strings.TrimSpace(r.written.String()), turn.StoppedNote)
	}
	return turn.Outcome{History: []llm.Message{note}, Usage: r.usage()}
}
