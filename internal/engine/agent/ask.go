package agent

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

const errEmpty = turn.Notice("The model gave an empty reply twice. Try again, or choose another model.")

// ask returns a reply that has text or calls.
func (r *run) ask(ctx context.Context, req *llm.Request) (llm.Message, error) {
	var wasted llm.Usage
	for range 2 {
		r.written.Reset()
		reply, err := r.model.Generate(ctx, req, r.relay)
		if err == nil {
			r.written.Reset()
		}
		if err != nil {
			return reply, err
		}
		reply.Usage = reply.Usage.Plus(wasted)
		if last := len(reply.Calls) - 1; last >= 0 {
			reply.Calls[last].Cut = reply.Stop == llm.StopLength && !codec.IsObject(reply.Calls[last].Args)
			return reply, nil
		}
		if strings.TrimSpace(reply.Text) != "" {
			return reply, nil
		}
		wasted = reply.Usage
	}
	return llm.Message{}, errEmpty
}

// explainSilence is the error for an empty reply. After work that was done, it must not tell
// the user to ask for the same again.
func (r *run) explainSilence() error {
	steps, _ := r.steps()
	if len(steps) == 0 {
		return errEmpty
	}
	return turn.Notice("The model gave an empty reply twice. " + listSteps(steps))
}

func (r *run) relay(d llm.Delta) {
	if d.Restart {
		r.written.Reset()
		r.turn.Emit(turn.Event{Kind: turn.EventRestart})
	}
	if d.Thought != "" {
		r.turn.Emit(turn.Event{Kind: turn.EventThought, Text: d.Thought})
	}
	if d.Text != "" {
		r.written.WriteString(d.Text)
		r.turn.Emit(turn.Event{Kind: turn.EventText, Text: d.Text})
	}
}
