package app

import (
	"cmp"

	"github.com/chela-agent/chela/internal/budget"
	"github.com/chela-agent/chela/internal/llm"
)

func (a *App) buildBudget() error {
	prices := map[string]budget.Price{}
	for name, p := range a.Config.Models.Providers {
		for _, m := range p.Models {
			if c := m.Cost; c != nil {
				prices[name+"/"+m.ID] = budget.Price{Input: c.Input, Output: c.Output, CacheRead: cmp.Or(c.CacheRead, c.Input), CacheWrite: cmp.Or(c.CacheWrite, c.Input)}
			}
		}
	}
	caps := a.Config.Budget
	a.budget = budget.New(budget.Options{
		DB: a.db, Log: a.log, Zone: a.zone, Prices: prices, Owners: a.owners,
		Limits: map[budget.Kind]float64{budget.Day: caps.DailyUSD, budget.Month: caps.MonthlyUSD, budget.Tokens: float64(caps.DailyTokens)},
	})
	return nil
}

func (a *App) meter(m llm.Model) llm.Model { return a.budget.Meter(m) }
