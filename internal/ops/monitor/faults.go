package monitor

import (
	"context"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// DamageMethod reads the whole database.
var DamageMethod = rpc.Method[rpc.None, []string]{Name: "status.damage", Summary: "Read every stored row, and list those that are damaged"}

func (m *Monitor) damage(context.Context, rpc.Caller, rpc.None) ([]string, error) {
	return m.Env.DB.DamagedRows()
}

func (m *Monitor) faults() (found []string) {
	for _, agent := range m.Config.AgentList() {
		if err := m.checkModels(agent.Model.List()); err != nil {
			found = append(found, fmt.Sprintf("the agent %s has no model that can be used. %s", agent.ID, m.Env.Secrets.Redact(turn.Explain(err))))
		}
	}
	for _, service := range config.Services() {
		for _, wanted := range m.Config.Accounts(service) {
			runs := slices.ContainsFunc(m.Server.Intake.Accounts, func(a *channel.Account) bool { return a.Service == service.Name && a.ID == wanted.ID })
			if wanted.Enabled && !runs {
				found = append(found, fmt.Sprintf("the account %s of the channel %s is off; `chela status` says why", wanted.ID, service.Name))
			}
		}
	}
	if m.JobProblems != nil {
		found = append(found, m.JobProblems()...)
	}
	return found
}

// checkModels returns why the first model cannot be used, unless one of them can.
func (m *Monitor) checkModels(names []string) error {
	var first error = turn.ErrNoModel
	for i, name := range names {
		err := m.Server.Models.Check(name, turn.Owner)
		if err == nil {
			return nil
		} else if i == 0 {
			first = err
		}
	}
	return first
}
