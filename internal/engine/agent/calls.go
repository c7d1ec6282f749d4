package agent

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

const maxParallelCalls = 8

// runCalls gives a result to every call that the journal has left open. Results
// are stored in the order of their calls, which is how open ones are recognised.
func (r *run) runCalls(ctx context.Context) error {
	journal := r.journal()
	answered := 0
	for journal[len(journal)-1-answered].Message.Role == llm.Tool {
		answered++
	}
	asker := journal[len(journal)-1-answered]
	for calls := asker.Message.Calls; answered < len(calls); {
		if steps, _ := r.steps(); answered > 0 && repeatedTooOften(steps) != "" {
			return r.refuseRepeats(calls[answered:])
		}
		batch := r.nextBatch(calls[answered:])
		results := make([]llm.Message, len(batch))
		var group errgroup.Group
		for i, call := range batch {
			key := store.CallKey{Entry: asker.ID, Position: answered + i}
			group.Go(func() (err error) {
				results[i], err = r.Tools.Call(ctx, r.turn, key, call)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		r.warnOfRepeats(batch, results)
		if err := r.record(results...); err != nil {
			return err
		}
		answered, r.specs = answered+len(batch), r.Tools.Specs(r.turn) // A call may bring tools, or take them away.
		if steered, err := r.steer(ctx, calls[answered:]); err != nil {
			return err
		} else if steered {
			break
		}
	}
	return context.Cause(ctx)
}

// nextBatch returns the leading calls that may run together. A call with effects
// runs alone, so that those after it see what it did.
func (r *run) nextBatch(calls []llm.Call) []llm.Call {
	n := 0
	for n < min(len(calls), maxParallelCalls) && r.Tools.ReadOnly(r.turn, calls[n]) {
		n++
	}
	return calls[:max(n, 1)]
}

// refuseRepeats gives a result to the calls that the guard against repeats keeps from running.
func (r *run) refuseRepeats(calls []llm.Call) error {
	var results []llm.Message
	for _, call := range calls {
		results = append(results, call.Result(notRepeated, true))
	}
	return r.record(results...)
}
