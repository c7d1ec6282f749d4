package app

import (
	"cmp"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/store"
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
	o := budget.Options{
		DB: a.db, Log: a.log, Zone: a.zone, Prices: prices, Owners: func(db store.Reader) ([]chat.Address, error) { return a.now().owners(db) },
		Limits: map[budget.Kind]float64{budget.Day: caps.DailyUSD, budget.Month: caps.MonthlyUSD, budget.Tokens: float64(caps.DailyTokens)},
	}
	a.budget = keep(a, "budget", []any{prices, caps, a.zone.String()}, func() (*budget.Budget, func() error) { return budget.New(o), nil })
	return nil
}

func (a *App) meter(m llm.Model) llm.Model { return a.now().budget.Meter(m) }
