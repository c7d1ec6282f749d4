package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/store"
)

// footerWait is how long the prompt waits for the figures above it.
const footerWait = 2 * time.Second

// spentToday returns what this session has spent today, and what all have.
func (c *terminalChat) spentToday(ctx context.Context, client *rpc.Client) (own store.Spend, all float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, footerWait)
	defer cancel()
	report, err := budget.CostMethod.Call(ctx, client, budget.UsageQuery{By: "session", Days: 1})
	for _, row := range report.Rows {
		if row.Key == string(c.news.following()) {
			own = row.Spend
		}
	}
	return own, report.Totals.Dollars, err
}

// showFooter puts the model, how full its window is and the cost above the prompt. A figure that
// the gateway does not give is left out.
func (c *terminalChat) showFooter(ctx context.Context, client *rpc.Client) {
	ctx, cancel := context.WithTimeout(ctx, footerWait)
	defer cancel()
	parts := []string{c.model}
	if d, err := gateway.SessionsDescribe.Call(ctx, client, gateway.SessionRef{Key: string(c.news.following())}); err == nil && d.Session != nil {
		s := d.Session
		own := s.Provider + "/" + s.Model
		parts[0] = cmp.Or(c.params.Model, own)
		if used := s.TotalTokens + s.OutputTokens; used > 0 && s.ContextTokens > 0 && parts[0] == own {
			parts = append(parts, fmt.Sprintf("%d%% full", (100*used+s.ContextTokens-1)/s.ContextTokens))
		}
	}
	if own, all, err := c.spentToday(ctx, client); err == nil {
		parts = append(parts, costs(c.spent, own, all)...)
		c.spent = own
	}
	var lines []string
	for _, part := range parts {
		part = oneLine(part, widthOf(c.stderr))
		if last := len(lines) - 1; last >= 0 && columns(lines[last]+" · "+part) <= widthOf(c.stderr) {
			lines[last] += " · " + part
		} else {
			lines = append(lines, part)
		}
	}
	paint(c.stderr, styled(dim, strings.Join(lines, "\n"))+"\n")
}

// costs tells what a session has spent between two looks at its day, and the day's total.
func costs(before, now store.Spend, today float64) (parts []string) {
	if now.Calls < before.Calls {
		// A new day has begun.
		before = store.Spend{}
	}
	if now.Unpriced > before.Unpriced {
		parts = append(parts, fmt.Sprintf("%d tokens, price unknown", now.Unpriced-before.Unpriced))
	} else if now.Calls > before.Calls {
		parts = append(parts, dollars(now.Dollars-before.Dollars))
	}
	if today > 0 {
		parts = append(parts, dollars(today)+" today")
	}
	return parts
}

func dollars(amount float64) string {
	if amount > 0 && amount < 0.1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}
