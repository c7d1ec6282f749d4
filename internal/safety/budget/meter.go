package budget

import (
	"cmp"
	"context"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// Meter returns a model whose every call is checked first and counted afterwards.
func (b *Budget) Meter(m llm.Model) llm.Model { return metered{m, b} }

type metered struct {
	llm.Model
	budget *Budget
}

func (m metered) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	info, prompt := m.Info(), req.Tokens()
	// The worst case: a prompt denser than estimated, none of it cached, and a reply
	// as long as it may be.
	worst := llm.Usage{Input: prompt * 3 / 2, Output: cmp.Or(req.MaxTokens, info.MaxTokens)}
	hold := m.budget.reservation(info, worst)
	id, err := m.budget.reserve(ctx, hold)
	if err != nil {
		return llm.Message{}, err
	}
	var spent store.Spend
	defer func() { m.budget.settle(ctx, id, info.Ref(), hold, spent) }()

	streamed := 0
	reply, err := m.Model.Generate(ctx, req, func(d llm.Delta) {
		streamed += llm.EstimateTokens(d.Text) + llm.EstimateTokens(d.Thought)
		stream(d)
	})
	switch {
	case reply.Usage.Total() > 0 || reply.Cost != nil:
		spent = m.budget.Price(info, reply)
	case err == nil || streamed > 0 || ctx.Err() != nil || llm.KindOf(err) == llm.Timeout:
		// Nothing was reported, but the service has worked and will bill for it.
		spent = m.budget.Price(info, llm.Message{Usage: llm.Usage{Input: prompt, Output: max(streamed, reply.Tokens())}})
	}
	return reply, err
}
