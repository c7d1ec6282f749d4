package budget

import (
	_ "embed" // The catalogue of prices is embedded.
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// A Price is in dollars for a million tokens.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

//go:embed prices.tsv
var catalogue string

// nameAffixes matches what resellers and snapshots add to a model's name.
var nameAffixes = lazy.Regexp(`^.*/|^(\w+\.)?anthropic\.|(-20\d\d-?\d\d-?\d\d)?(-v\d:\d)?$`)

// listed returns a model's price from the catalogue. Only the exact name counts: a
// similar one may cost ten times as much.
func listed(model string) (p Price, ok bool) {
	name := nameAffixes().ReplaceAllString(strings.ToLower(model), "")
	if strings.HasPrefix(name, "claude") {
		name = strings.ReplaceAll(name, ".", "-")
	}
	_, row, ok := strings.Cut(catalogue, "\n"+name+"\t")
	if ok {
		_, err := fmt.Sscan(row, &p.Input, &p.Output, &p.CacheRead, &p.CacheWrite)
		ok = err == nil
	}
	return p, ok
}

func (p Price) of(u llm.Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}

// Price returns what a reply costs. It goes by the config's price, else by what the
// service charged, else charges nothing under a subscription or on loopback, else goes
// by the catalogue, and else counts tokens.
func (b *Budget) Price(model llm.Info, reply llm.Message) store.Spend {
	spend := store.Spend{Calls: 1, Tokens: reply.Usage}
	if price, ok := b.Prices[model.Ref()]; ok {
		spend.Dollars = price.of(reply.Usage)
	} else if reply.Cost != nil {
		spend.Dollars = *reply.Cost
	} else if model.Subscription || model.Local && !model.ReportsCost {
		return spend
	} else if price, ok := listed(model.Model); ok {
		spend.Dollars = price.of(reply.Usage)
	} else {
		spend.Unpriced = reply.Usage.Total()
	}
	return spend
}

// assumedPrice stands in for a price that is known only after the call.
var assumedPrice = Price{Input: 5, Output: 25}

// Assumed returns the price that is reserved for a model of OpenRouter's that has none in the
// config, or zero if none needs to be assumed. The service must be held to it.
func Assumed(model string) Price {
	if _, known := listed(model); known || isFree(model) {
		return Price{}
	}
	return assumedPrice
}

// reservation returns what to set aside for a call that may use so many tokens.
func (b *Budget) reservation(model llm.Info, worst llm.Usage) store.Spend {
	hold := b.Price(model, llm.Message{Usage: worst})
	if hold.Unpriced > 0 && model.ReportsCost && !isFree(model.Model) {
		hold.Dollars = assumedPrice.of(worst)
	}
	return hold
}

// isFree reports whether a name is one of those under which OpenRouter charges nothing.
func isFree(model string) bool {
	return strings.HasSuffix(model, ":free") || model == "openrouter/free"
}
