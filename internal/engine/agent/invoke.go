package agent

import (
	"context"
	"errors"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// Invoke makes one call as if the model had asked for it, which gives it the journal, the
// gate and the approvals of any other.
func (a *Agent) Invoke(ctx context.Context, t *turn.Turn, call llm.Call) (turn.Outcome, error) {
	ctx, cancel := a.withTimeout(ctx, t)
	defer cancel()
	r, err := a.open(t)
	if errors.Is(err, turn.ErrNoModel) { // The model matters only for the policy.
		r, err = a.load(t, nil)
	}
	if err != nil {
		return turn.Outcome{}, err
	}
	if len(r.journal()) == 0 {
		call.ID = "call_" + string(r.turn.Claim.Run)
		if err := r.record(r.userMessage(&r.turn.Request), llm.Message{Role: llm.Assistant, Calls: []llm.Call{call}}); err != nil {
			return turn.Outcome{}, err
		}
	}
	if err := r.runCalls(ctx); err != nil {
		return r.abandon(err), err
	}
	result := r.window.Entries[len(r.window.Entries)-1].Message
	out := turn.Outcome{Text: result.Text, History: []llm.Message{{Role: llm.Assistant, Text: "(The call has ended.)", Stop: llm.StopEnd}}}
	if result.Failed {
		return out, turn.Notice(result.Text)
	}
	return out, nil
}
