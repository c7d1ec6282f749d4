package budget

import (
	"cmp"
	"context"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// MeterEmbedder is [Budget.Meter] for embeddings.
func (b *Budget) MeterEmbedder(e llm.Embedder) llm.Embedder { return meteredEmbedder{e, b} }

type meteredEmbedder struct {
	llm.Embedder
	budget *Budget
}

func (m meteredEmbedder) Embed(ctx context.Context, purpose llm.Purpose, texts []string) (llm.Embeddings, error) {
	b := m.budget.inForce()
	charge := func(u llm.Usage) store.Spend { return b.Price(m.Info(), llm.Message{Usage: u}) }
	estimate := 0
	for _, text := range texts {
		estimate += llm.EstimateTokens(text)
	}
	hold := charge(llm.Usage{Input: estimate * 3 / 2})
	id, err := b.reserve(ctx, m.Info().Ref(), hold)
	if err != nil {
		return llm.Embeddings{}, err
	}
	var spent store.Spend
	defer func() { b.settle(ctx, id, m.Info().Ref(), hold, spent) }()

	result, err := m.Embedder.Embed(ctx, purpose, texts)
	if err == nil || ctx.Err() != nil || llm.KindOf(err) == llm.Timeout {
		spent = charge(llm.Usage{Input: cmp.Or(result.Tokens, estimate)})
	}
	return result, err
}
