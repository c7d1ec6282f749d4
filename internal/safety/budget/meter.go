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
	// A call is charged at the prices at which it was reserved.
	b, info, prompt := m.budget.inForce(), m.Info(), req.Tokens()
	// The worst case: a prompt denser than estimated, none of it cached, and a reply
	// as long as it may be.
	worst := llm.Usage{Input: prompt * 3 / 2, Output: min(cmp.Or(req.MaxTokens, info.MaxTokens), cmp.Or(info.MaxTokens, req.MaxTokens))}
	hold := b.reservation(info, worst)
	id, err := b.reserve(ctx, info.Ref(), hold)
	if err != nil {
		return llm.Message{}, err
	}
	var spent store.Spend
	defer func() { b.settle(ctx, id, info.Ref(), hold, spent) }()

	streamed := 0
	reply, err := m.Model.Generate(ctx, req, func(d llm.Delta) {
		streamed += llm.EstimateTokens(d.Text) + llm.EstimateTokens(d.Thought)
		stream(d)
	})
	switch {
	case reply.Usage.Total() > 0 || reply.Cost != nil:
		spent = b.Price(info, reply)
	case err == nil || streamed > 0 || ctx.Err() != nil || llm.KindOf(err) == llm.Timeout:
		// Nothing was reported, but the service has worked and will bill for it.
		spent = b.Price(info, llm.Message{Usage: llm.Usage{Input: prompt, Output: max(streamed, reply.Tokens())}})
	}
	return reply, err
}
