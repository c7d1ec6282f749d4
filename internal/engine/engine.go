// Package engine is the path of a message. Each step is a package below this one:
//
//	accounts → intake → bus → inbox → dispatch → middleware → agent → outbox
//
// The intake asks route for the session, and hands a slash command to command. This package
// joins the steps that follow dispatch, and says who does each kind of work.
package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/engine/agent"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/engine/middleware"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Engine answers the turns that the dispatcher has claimed.
type Engine struct {
	// Progress shows the sender that a turn runs.
	Progress   turn.Middleware
	Middleware *middleware.Chain
	// Agents are by id. The middleware refuses a turn of any other agent.
	Agents   map[string]*agent.Agent
	Commands *command.Router
}

// Handler returns all that a claimed turn passes.
func (e *Engine) Handler() turn.Handler {
	reply := e.Middleware.AroundReply(func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		return e.Agents[t.Agent()].Reply(ctx, t)
	})
	work := e.Middleware.AroundOtherWork(e.work)
	return e.Progress(func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		if t.Work == nil {
			return reply(ctx, t)
		}
		return work(ctx, t)
	})
}

// work does what is asked for in place of an answer. A [turn.Note] never gets here, since the
// dispatcher adds it to history itself.
func (e *Engine) work(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
	a := e.Agents[t.Agent()]
	switch work := t.Work.(type) {
	case turn.Invoke:
		return a.Invoke(ctx, t, work.Call)
	case turn.Compact:
		return a.Compact(ctx, t)
	case turn.ShowContext:
		return a.ShowContext(t)
	case turn.Command:
		return e.Commands.RunInTurn(ctx, t, work.Name)
	}
	return turn.Outcome{}, fmt.Errorf("nothing does work of the type %T", t.Work)
}

// Warm has a model read the prompt of a turn that is yet to come. Only the middleware that
// shapes the prompt runs, since the rest acts on real messages.
func (e *Engine) Warm(ctx context.Context, t *turn.Turn, model llm.Model) error {
	if err := e.Middleware.Prepare(t); err != nil {
		return err
	}
	return e.Agents[t.Agent()].Warm(turn.With(ctx, t), t, model)
}

// Prompt returns what a model reads besides history in the owner's main session with an agent.
func (e *Engine) Prompt(agentID string, model llm.Author) *llm.Request {
	a := e.Agents[agentID]
	t := &turn.Turn{Dir: a.Prompt.Workspace, Answerer: model}
	t.Session, t.Role = turn.NewSessionKey(agentID, turn.MainSession), turn.Owner
	e.Middleware.Policy.Apply(t)
	return &llm.Request{System: a.Prompt.System(t), Tools: a.Tools.Specs(t)}
}

// Feature reports what is wrong with the agents' instruction files.
func (e *Engine) Feature() feature.Feature {
	return feature.Feature{Status: e.status, Problems: func() (problems []string) {
		for _, id := range slices.Sorted(maps.Keys(e.Agents)) {
			problems = append(problems, e.Agents[id].Prompt.Problems()...)
		}
		return problems
	}}
}

func (e *Engine) status(_ store.Reader, req *turn.Request) (lines []string, _ error) {
	if req.Role != turn.Owner {
		return nil, nil
	}
	for _, problem := range e.Agents[req.Agent()].Prompt.Problems() {
		lines = append(lines, "Problem: "+problem)
	}
	return lines, nil
}
