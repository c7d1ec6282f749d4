package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// UsageQuery is the parameters of [CostMethod].
type UsageQuery struct {
	// By is one of [store.UsageGroups]. The default is "day".
	By string `json:"by,omitzero"`
	// Days counts back from today, which is the first. The default is 30.
	Days int `json:"days,omitzero"`
}

// UsageReport is what was spent, and how the caps stand.
type UsageReport struct {
	By     string           `json:"by"`
	Since  string           `json:"since"`
	Rows   []store.UsageRow `json:"rows"`
	Caps   []Cap            `json:"caps"`
	Shares []ShareCap       `json:"shares,omitzero"`

	// The same by day, as OpenClaw's clients read it.
	Updated int64   `json:"updatedAt"`
	Days    int     `json:"days"`
	Daily   []Spent `json:"daily"`
	Totals  Spent   `json:"totals"`
}

// A Spent is what was spent on a day, or in all.
type Spent struct {
	Date string `json:"date,omitzero"`
	llm.Usage
	Tokens  int     `json:"totalTokens"`
	Dollars float64 `json:"totalCost"`
}

// CapsReport is the result of [StatusMethod].
type CapsReport struct {
	Updated int64 `json:"updatedAt"`
	Caps    []Cap `json:"caps"`
	// Providers is where OpenClaw has the quotas of subscriptions, which Chela does not use.
	Providers []struct{} `json:"providers"`
}

// SetParams are the parameters of [SetMethod].
type SetParams struct {
	Kind  Kind    `json:"kind,omitzero"`
	Limit float64 `json:"limit"`
}

// The methods for usage and its caps.
var (
	CostMethod   = rpc.Method[UsageQuery, UsageReport]{Name: "usage.cost", Scope: rpc.Read, Summary: "Sum up what was spent"}
	StatusMethod = rpc.Method[rpc.None, CapsReport]{Name: "usage.status", Scope: rpc.Read, Summary: "Say how the caps stand"}
	TodayMethod  = rpc.Method[rpc.None, store.Spend]{Name: "usage.today", Scope: rpc.Read, AnyPerson: true, Summary: "Say what the caller has spent today; for an owner, what everyone has"}
	SetMethod    = rpc.Method[SetParams, Cap]{Name: "budget.set", Summary: "Change a cap"}
)

func (b *Budget) serve(table rpc.Table) {
	// A transaction sees the calls that have only just ended.
	CostMethod.Serve(table, feature.InTx(b.DB, func(tx *store.Tx, _ rpc.Caller, p UsageQuery) (r UsageReport, err error) {
		r.By = cmp.Or(p.By, "day")
		if !slices.Contains(store.UsageGroups, r.By) {
			return r, turn.Notice(fmt.Sprintf("Usage cannot be grouped by %q; %s", r.By, suggest.Choice(r.By, store.UsageGroups)))
		}
		r.Updated, r.Days = time.Now().UnixMilli(), min(cmp.Or(max(p.Days, 0), 30), 36_500)
		r.Since = time.Now().In(b.Zone).AddDate(0, 0, 1-r.Days).Format(time.DateOnly)
		days, daysErr := tx.Usage(r.Since, "day", "")
		for _, day := range days {
			r.Daily = append(r.Daily, Spent{day.Key, day.Tokens, day.Tokens.Total(), day.Dollars})
			r.Totals = Spent{"", r.Totals.Plus(day.Tokens), r.Totals.Tokens + day.Tokens.Total(), r.Totals.Dollars + day.Dollars}
		}
		var capsErr, sharesErr error
		r.Shares, sharesErr = b.allShares(tx.Reader)
		r.Caps, capsErr = b.Caps(tx.Reader)
		r.Rows, err = tx.Usage(r.Since, r.By, "")
		for i := range r.Rows {
			if job, scheduled := strings.CutPrefix(r.Rows[i].Key, "cron:"); scheduled && r.By == "job" && err == nil {
				r.Rows[i].Name, err = tx.JobName(job)
			}
		}
		return r, errors.Join(err, capsErr, sharesErr, daysErr)
	}))
	StatusMethod.Serve(table, feature.InTx(b.DB, func(tx *store.Tx, _ rpc.Caller, _ rpc.None) (CapsReport, error) {
		caps, err := b.Caps(tx.Reader)
		return CapsReport{Updated: time.Now().UnixMilli(), Caps: caps}, err
	}))
	TodayMethod.Serve(table, func(_ context.Context, caller rpc.Caller, _ rpc.None) (store.Spend, error) {
		user := caller.User()
		if caller.Role == turn.Owner {
			user = ""
		}
		return b.DB.SpendSince(time.Now().In(b.Zone).Format(time.DateOnly), user)
	})
	SetMethod.Serve(table, feature.InTx(b.DB, func(tx *store.Tx, caller rpc.Caller, p SetParams) (Cap, error) {
		return b.Set(tx, cmp.Or(p.Kind, Day), p.Limit, caller.User())
	}))
}
