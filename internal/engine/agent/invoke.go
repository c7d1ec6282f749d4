package agent

import (
	"context"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// invoke makes the request's one call as if the model had asked for it, which gives
// it the journal, the gate and the approvals of any other.
func (r *run) invoke(ctx context.Context) (turn.Outcome, error) {
	if len(r.journal()) == 0 {
		call := r.turn.Work.(turn.Invoke).Call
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
