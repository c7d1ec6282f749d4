package budget

import (
	"cmp"
	"context"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// Open returns the budget that the config describes, which outlasts a reload that leaves it
// as it is. costs has the configured prices by "provider/model".
func Open(env *feature.Env, c Config, costs map[string]Cost, owners func(store.Reader) ([]chat.Address, error)) *Budget {
	prices := map[string]Price{}
	for ref, cost := range costs {
		prices[ref] = Price{Input: cost.Input, Output: cost.Output, CacheRead: cmp.Or(cost.CacheRead, cost.Input), CacheWrite: cmp.Or(cost.CacheWrite, cost.Input)}
	}
	return feature.Reuse(env, "budget", []any{prices, c, env.Zone.String()}, func() (*Budget, func() error) {
		return New(Options{
			DB: env.DB, Log: env.Log, Zone: env.Zone, Prices: prices, Owners: owners,
			Limits: map[Kind]float64{Day: c.DailyUSD, Month: c.MonthlyUSD, Tokens: float64(c.DailyTokens)},
		}), nil
	})
}

// Feature returns the commands and the methods for usage and its caps.
func (b *Budget) Feature() feature.Feature {
	return feature.Feature{Commands: b.Commands(), Methods: b.serve}
}

// PriceOf returns a function that says what a stored reply would cost today. describe knows
// the models; one that has gone has its listed price.
func (b *Budget) PriceOf(describe func(ctx context.Context, ref string) llm.Info) func(context.Context, llm.Message) store.Spend {
	return func(ctx context.Context, reply llm.Message) store.Spend {
		info := describe(ctx, reply.Author.Provider+"/"+reply.Author.Model)
		info.Author = reply.Author
		return b.Price(info, reply)
	}
}
