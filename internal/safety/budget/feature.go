package budget

import (
	"cmp"
	"context"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
)

// Open returns the budget that the config describes. costs has the configured prices by
// "provider/model", and links the users behind each person's name.
func Open(env *feature.Env, c Config, costs map[string]Cost, roles policy.Roles, links map[string][]string, owners func(store.Reader) ([]chat.Address, error)) (*Budget, error) {
	if err := c.check(roles, links); err != nil {
		return nil, err
	}
	prices := map[string]Price{}
	for ref, cost := range costs {
		prices[ref] = Price{Input: cost.Input, Output: cost.Output, CacheRead: cmp.Or(cost.CacheRead, cost.Input), CacheWrite: cmp.Or(cost.CacheWrite, cost.Input)}
	}
	shared := feature.Reuse(env, "budget", nil, func() (*process, func() error) { return &process{}, nil })
	return &Budget{process: shared, Options: Options{
		DB: env.DB, Log: env.Log, Zone: env.Zone, Prices: prices, Owners: owners,
		Limits: c.byKind(), OthersPercent: c.OthersPercent, Roles: c.Roles, People: c.People, Links: links,
	}}, nil
}

// Feature returns the commands and the methods for usage and its caps. Once it has started,
// the models that earlier budgets meter go by this one too.
func (b *Budget) Feature() feature.Feature {
	return feature.Feature{Commands: b.Commands(), Methods: b.serve, Start: func() error {
		b.current.Store(b)
		if err := b.chargeLostCalls(); err != nil {
			// The next call that costs anything tries again, and fails if this does.
			b.Log.Error("cannot bring the budget up to date", "error", err)
		}
		return nil
	}}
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
