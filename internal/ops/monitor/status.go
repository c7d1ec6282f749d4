package monitor

import (
	"context"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

// StatusReport is the result of [StatusMethod].
type StatusReport struct {
	Home string `json:"home"`
	// Serving is false if no gateway runs and the CLI answered by itself.
	Serving   bool               `json:"serving"`
	Started   time.Time          `json:"startedAt"`
	Agents    []AgentStatus      `json:"agents"`
	Channels  []channel.Status   `json:"channels"`
	OpenTurns int                `json:"openTurns"`
	Outbox    store.OutboxCounts `json:"outbox"`
	Activity  activity.Report    `json:"activity"`
	// Nodes are the processes that share a Postgres database.
	Nodes []store.Node `json:"nodes,omitempty"`
	// Problems lists what the owner should fix.
	Problems []string `json:"problems"`
	// Faults are the problems that keep an agent, a channel or a job from working at all.
	Faults []string      `json:"faults"`
	Backup backup.Status `json:"backup"`
	gateway.Overview
	// WriteFault says why the database has refused a write in the last minute.
	WriteFault string `json:"writeFault,omitzero"`
}

// AgentStatus describes one agent.
type AgentStatus struct {
	ID        string `json:"id"`
	Model     string `json:"model"`
	Workspace string `json:"workspace"`
}

// StatusMethod reports on the whole gateway.
var StatusMethod = rpc.Method[rpc.None, StatusReport]{Name: "status", Scope: rpc.Read, ReadsFiles: true, Summary: "Report on agents, channels, open turns, waiting replies and problems"}

func (m *Monitor) status(ctx context.Context, caller rpc.Caller, _ rpc.None) (report StatusReport, err error) {
	env := m.Env
	report = StatusReport{Home: env.Home, Serving: env.Serving, Started: m.Started, Problems: m.Problems()}
	report.Faults, report.Backup = m.faults(), m.Backups.Status()
	report.WriteFault = env.Secrets.Redact(env.DB.RecentFault())
	if report.WriteFault != "" {
		report.Problems = append(report.Problems, "Chela could not "+report.WriteFault)
	}
	for _, agent := range m.Server.Agents {
		report.Agents = append(report.Agents, AgentStatus{ID: agent.ID, Model: agent.Model, Workspace: agent.Workspace})
	}
	for _, account := range m.Server.Intake.Accounts {
		status := account.Status()
		status.LastError = env.Secrets.Redact(status.LastError)
		report.Channels = append(report.Channels, status)
	}
	if report.Activity, err = m.Activity.Report(); err != nil {
		return report, err
	}
	for i, loss := range report.Activity.Dropped {
		report.Activity.Dropped[i].Reason = env.Secrets.Redact(loss.Reason)
	}
	if report.Overview, err = m.Server.Overview(ctx, caller); err != nil {
		return report, err
	}
	if report.Nodes, err = env.DB.Nodes(); err != nil {
		return report, err
	}
	if report.OpenTurns, err = env.DB.CountOpen(); err == nil {
		report.Outbox, err = env.DB.CountOutbox()
	}
	return report, err
}
