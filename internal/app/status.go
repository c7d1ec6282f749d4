package app

import (
	"context"
	"slices"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) status(ctx context.Context, caller rpc.Caller, _ rpc.None) (report gateway.StatusReport, err error) {
	report = gateway.StatusReport{Home: a.Config.Home, Serving: a.Serve, Started: a.started, Problems: a.problems()}
	report.WriteFault = a.secrets.Redact(a.db.RecentFault())
	if report.WriteFault != "" {
		report.Problems = append(report.Problems, "Chela could not "+report.WriteFault)
	}
	for _, parts := range a.agents {
		report.Agents = append(report.Agents, gateway.AgentStatus{ID: parts.config.ID, Model: parts.config.Model.Primary, Workspace: parts.config.Workspace})
	}
	for _, account := range a.accounts {
		status := account.Status()
		status.LastError = a.secrets.Redact(status.LastError)
		report.Channels = append(report.Channels, status)
	}
	if report.Activity, err = a.activity.Report(); err != nil {
		return report, err
	}
	for i, loss := range report.Activity.Dropped {
		report.Activity.Dropped[i].Reason = a.secrets.Redact(loss.Reason)
	}
	if report.Overview, err = a.api.Overview(ctx, caller); err != nil {
		return report, err
	}
	if report.Nodes, err = a.db.Nodes(); err != nil {
		return report, err
	}
	if report.OpenTurns, err = a.db.CountOpen(); err == nil {
		report.Outbox, err = a.db.CountOutbox()
	}
	return report, err
}

// problems lists what the owner should fix.
func (a *App) problems() []string {
	problems := slices.Concat(a.Config.Warnings, a.configProblems, a.reloadProblems())
	for _, ref := range a.modelsInUse() {
		if err := a.providers.Check(ref); err != nil {
			problems = append(problems, ref+" cannot be used. "+turn.Explain(err))
		}
	}
	for _, check := range a.checks {
		problems = append(problems, check()...)
	}
	for _, parts := range a.agents {
		problems = append(problems, parts.Prompt.Problems()...)
	}
	return problems
}

// sessionFacts adds to /status.
func (a *App) sessionFacts(db store.Reader, req *turn.Request) ([]string, error) {
	parts := a.agent(req.Agent())
	facts, err := a.modelFacts(db, req)
	if req.Role == turn.Owner {
		for _, problem := range parts.Prompt.Problems() {
			facts = append(facts, "Problem: "+problem)
		}
	}
	return facts, err
}
