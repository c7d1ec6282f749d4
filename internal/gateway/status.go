package gateway

import (
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

// StatusReport is the result of [Status].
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
	Overview
	// WriteFault says why the database has refused a write in the last minute.
	WriteFault string `json:"writeFault,omitzero"`
}

// AgentStatus describes one agent.
type AgentStatus struct {
	ID        string `json:"id"`
	Model     string `json:"model"`
	Workspace string `json:"workspace"`
}

// Status reports on the whole gateway.
var Status = rpc.Method[rpc.None, StatusReport]{Name: "status", Scope: rpc.Read, Summary: "Report on agents, channels, open turns, waiting replies and problems"}
