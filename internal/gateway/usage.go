package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// UsageQuery is the parameters of [UsageCost].
type UsageQuery struct {
	// By is one of [store.UsageGroups]. The default is "day".
	By string `json:"by,omitzero"`
	// Days counts back from today, which is the first. The default is 30.
	Days int `json:"days,omitzero"`
}

// UsageReport is what was spent, and how the caps stand.
type UsageReport struct {
	By    string           `json:"by"`
	Since string           `json:"since"`
	Rows  []store.UsageRow `json:"rows"`
	Caps  []budget.Cap     `json:"caps"`

	// The same by day, as OpenClaw's clients read it.
	Updated int64  `json:"updatedAt"`
	Days    int    `json:"days"`
	Daily   []Cost `json:"daily"`
	Totals  Cost   `json:"totals"`
}

// A Cost is what was spent on a day, or in all.
type Cost struct {
	Date string `json:"date,omitzero"`
	llm.Usage
	Tokens  int     `json:"totalTokens"`
	Dollars float64 `json:"totalCost"`
}

// CapsReport is the result of [UsageStatus].
type CapsReport struct {
	Updated int64        `json:"updatedAt"`
	Caps    []budget.Cap `json:"caps"`
	// Providers is where OpenClaw has the quotas of subscriptions, which Chela does not use.
	Providers []struct{} `json:"providers"`
}

// BudgetParams are the parameters of [BudgetSet].
type BudgetParams struct {
	Kind  budget.Kind `json:"kind,omitzero"`
	Limit float64     `json:"limit"`
}

// The methods for usage and its caps.
var (
	UsageCost   = rpc.Method[UsageQuery, UsageReport]{Name: "usage.cost", Scope: rpc.Read, Summary: "Sum up what was spent"}
	UsageStatus = rpc.Method[rpc.None, CapsReport]{Name: "usage.status", Scope: rpc.Read, Summary: "Say how the caps stand"}
	BudgetSet   = rpc.Method[BudgetParams, budget.Cap]{Name: "budget.set", Summary: "Change a cap"}
)

// ServeUsage adds the usage methods.
func ServeUsage(table rpc.Table, b *budget.Budget) {
	// A transaction sees the calls that have only just ended.
	UsageCost.Serve(table, inTx(b.DB, func(tx *store.Tx, _ rpc.Caller, p UsageQuery) (r UsageReport, err error) {
		r.By = cmp.Or(p.By, "day")
		if !slices.Contains(store.UsageGroups, r.By) {
			return r, turn.Notice(fmt.Sprintf("Usage cannot be grouped by %q; %s", r.By, suggest.Choice(r.By, store.UsageGroups)))
		}
		r.Updated, r.Days = now(), min(cmp.Or(max(p.Days, 0), 30), 36_500)
		r.Since = time.Now().In(b.Zone).AddDate(0, 0, 1-r.Days).Format(time.DateOnly)
		days, daysErr := tx.Usage(r.Since, "day", "")
		for _, day := range days {
			r.Daily = append(r.Daily, Cost{day.Key, day.Tokens, day.Tokens.Total(), day.Dollars})
			r.Totals = Cost{"", r.Totals.Plus(day.Tokens), r.Totals.Tokens + day.Tokens.Total(), r.Totals.Dollars + day.Dollars}
		}
		var capsErr error
		r.Caps, capsErr = b.Caps(tx.Reader)
		r.Rows, err = tx.Usage(r.Since, r.By, "")
		return r, errors.Join(err, capsErr, daysErr)
	}))
	UsageStatus.Serve(table, inTx(b.DB, func(tx *store.Tx, _ rpc.Caller, _ rpc.None) (CapsReport, error) {
		caps, err := b.Caps(tx.Reader)
		return CapsReport{Updated: now(), Caps: caps}, err
	}))
	BudgetSet.Serve(table, inTx(b.DB, func(tx *store.Tx, caller rpc.Caller, p BudgetParams) (budget.Cap, error) {
		return b.Set(tx, cmp.Or(p.Kind, budget.Day), p.Limit, caller.User())
	}))
}
