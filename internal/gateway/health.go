package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the health methods.
type (
	// Probe is accepted from OpenClaw's clients. The answer is always the present state.
	Probe struct {
		Probe     bool `json:"probe,omitzero"`
		TimeoutMs int  `json:"timeoutMs,omitzero"`
	}
	// HealthReport has more than ok, ts and durationMs only for an owner who may read.
	HealthReport struct {
		OK         bool  `json:"ok"`
		DurationMs int64 `json:"durationMs"`
		ChannelsReport
		HeartbeatSeconds int           `json:"heartbeatSeconds"`
		DefaultAgent     string        `json:"defaultAgentId"`
		Agents           []AgentHealth `json:"agents"`
		Sessions         SessionCount  `json:"sessions"`
	}
	// ChannelsReport is the result of [ChannelsStatus]. Channels has each one's first account.
	ChannelsReport struct {
		Time     int64                     `json:"ts"`
		Order    []string                  `json:"channelOrder"`
		Labels   map[string]string         `json:"channelLabels"`
		Channels map[string]AccountState   `json:"channels"`
		Accounts map[string][]AccountState `json:"channelAccounts"`
	}
	// AccountState is how one bot is doing.
	AccountState struct {
		ID          string  `json:"accountId"`
		Configured  bool    `json:"configured"`
		Running     bool    `json:"running"`
		LastInbound int64   `json:"lastInboundAt,omitzero"`
		LastError   *string `json:"lastError"`
		ErrorAt     int64   `json:"lastErrorAt,omitzero"`
	}
	// AgentHealth describes an agent in a [HealthReport].
	AgentHealth struct {
		ID        string       `json:"agentId"`
		Name      string       `json:"name,omitzero"`
		Default   bool         `json:"isDefault"`
		Heartbeat Pulse        `json:"heartbeat"`
		Sessions  SessionCount `json:"sessions"`
	}
	// A Pulse reports the interval of an agent's heartbeat.
	Pulse struct {
		Agent   string `json:"agentId"`
		Enabled bool   `json:"enabled"`
		Every   string `json:"every"`
		EveryMs *int64 `json:"everyMs"`
	}
	// SessionCount counts an agent's sessions, and has the five last used.
	SessionCount struct {
		Path   string          `json:"path"`
		Count  int             `json:"count"`
		Recent []RecentSession `json:"recent"`
	}
	// RecentSession is a session and its age in milliseconds.
	RecentSession struct {
		Key     turn.SessionKey `json:"key"`
		Updated int64           `json:"updatedAt"`
		Age     int64           `json:"age"`
	}
	// An Overview is the part of the status that OpenClaw's clients read.
	Overview struct {
		Heartbeat struct {
			DefaultAgent string  `json:"defaultAgentId"`
			Agents       []Pulse `json:"agents"`
		} `json:"heartbeat"`
		ChannelSummary []string `json:"channelSummary"`
		Sessions       struct {
			Paths    []string      `json:"paths"`
			Count    int           `json:"count"`
			Defaults ModelFacts    `json:"defaults"`
			Recent   []SessionInfo `json:"recent"`
			ByAgent  []AgentHealth `json:"byAgent"`
		} `json:"sessions"`
	}
	// CommandQuery is the parameters of [CommandsList], which OpenClaw's clients send and
	// which change nothing.
	CommandQuery struct {
		rpc.AgentRef
		Scope string `json:"scope,omitzero"`
		Args  bool   `json:"includeArgs,omitzero"`
	}
	// CommandList is the result of [CommandsList].
	CommandList struct {
		Commands []CommandInfo `json:"commands"`
	}
	// CommandInfo describes a slash command.
	CommandInfo struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	// MethodList is the result of [MethodsList].
	MethodList struct {
		Methods []rpc.Description `json:"methods"`
	}
)

// The methods that say how the gateway is and what it has.
var (
	HealthCheck    = rpc.Method[Probe, HealthReport]{Name: "health", Scope: rpc.Read, AnyRole: true, Summary: "Check the gateway; an owner also sees channels, agents and sessions"}
	ChannelsStatus = rpc.Method[Probe, ChannelsReport]{Name: "channels.status", Scope: rpc.Read, Summary: "Report on each channel's accounts"}
	CommandsList   = rpc.Method[CommandQuery, CommandList]{Name: "commands.list", Scope: rpc.Read, AnyRole: true, ReadsFiles: true, Summary: "List the caller's slash commands"}
	MethodsList    = rpc.Method[rpc.None, MethodList]{Name: "methods.list", Scope: rpc.Read, AnyRole: true, Summary: "Return this reference"}
)

func (s *Server) serveHealth() {
	HealthCheck.Serve(s.Methods, func(_ context.Context, caller rpc.Caller, _ Probe) (HealthReport, error) { return s.Health(caller) })
	ChannelsStatus.Serve(s.Methods, func(context.Context, rpc.Caller, Probe) (ChannelsReport, error) { return s.channels(), nil })
	CommandsList.Serve(s.Methods, func(_ context.Context, caller rpc.Caller, _ CommandQuery) (list CommandList, _ error) {
		for _, c := range s.Intake.Commands.Available(caller.Role) {
			list.Commands = append(list.Commands, CommandInfo{c.Name, c.Description})
		}
		return list, nil
	})
	MethodsList.Serve(s.Methods, func(context.Context, rpc.Caller, rpc.None) (MethodList, error) {
		return MethodList{s.Methods.Describe()}, nil
	})
}

// Health reports on the gateway, as far as the caller may know.
func (s *Server) Health(caller rpc.Caller) (HealthReport, error) {
	r := HealthReport{ChannelsReport: ChannelsReport{Time: now()}, DefaultAgent: s.Agents[0].ID}
	_, err := s.db().CountOpen()
	if caller.Role == turn.Owner && caller.Scopes.Cover(rpc.Read) {
		r.ChannelsReport, r.HeartbeatSeconds = s.channels(), int(s.Agents[0].Heartbeat.Seconds())
		for i, a := range s.Agents {
			sessions, countErr := s.countSessions(a.ID)
			r.Agents, err = append(r.Agents, AgentHealth{a.ID, a.Name, i == 0, a.heartbeat(), sessions}), errors.Join(err, countErr)
		}
		r.Sessions = r.Agents[0].Sessions
	}
	r.OK, r.DurationMs = err == nil, now()-r.Time
	return r, err
}

// Overview returns that part of the status.
func (s *Server) Overview(ctx context.Context, caller rpc.Caller) (o Overview, err error) {
	health, err := s.Health(caller)
	recent, listErr := s.listSessions(ctx, caller, SessionQuery{Paging: rpc.Paging{Limit: 10}})
	o.Heartbeat.DefaultAgent = health.DefaultAgent
	o.Sessions.Paths, o.Sessions.Defaults, o.Sessions.Recent, o.Sessions.ByAgent = []string{recent.Path}, recent.Defaults, recent.Sessions, health.Agents
	for _, a := range health.Agents {
		o.Heartbeat.Agents, o.Sessions.Count = append(o.Heartbeat.Agents, a.Heartbeat), o.Sessions.Count+a.Sessions.Count
	}
	for _, name := range health.Order {
		o.ChannelSummary = append(o.ChannelSummary, health.Labels[name]+": "+map[bool]string{true: "running", false: "stopped"}[health.Channels[name].Running])
	}
	return o, errors.Join(err, listErr)
}

func (s *Server) channels() ChannelsReport {
	r := ChannelsReport{Time: now(), Labels: map[string]string{}, Channels: map[string]AccountState{}, Accounts: map[string][]AccountState{}}
	for _, account := range s.Intake.Accounts {
		status, name := account.Status(), account.Service
		state := AccountState{ID: account.ID, Configured: true, Running: s.Serving && !status.Stopped, LastInbound: rpc.Millis(status.LastMessage), ErrorAt: rpc.Millis(status.ErrorAt)}
		if status.LastError != "" {
			state.LastError = new(s.Intake.Secrets.Redact(status.LastError))
		}
		r.Accounts[name] = append(r.Accounts[name], state)
		if !slices.Contains(r.Order, name) {
			r.Order, r.Labels[name], r.Channels[name] = append(r.Order, name), strings.ToUpper(name[:1])+name[1:], state
		}
	}
	return r
}

func (s *Server) countSessions(agent string) (SessionCount, error) {
	count, countErr := s.db().CountSessions(agent)
	recent, err := s.db().Sessions(store.SessionFilter{Agent: agent, Limit: 5})
	c := SessionCount{Path: "chela.db", Count: count}
	for _, one := range recent {
		c.Recent = append(c.Recent, RecentSession{one.Key, rpc.Millis(one.Updated), time.Since(one.Updated).Milliseconds()})
	}
	return c, errors.Join(err, countErr)
}

func (a AgentFacts) heartbeat() Pulse {
	if a.Heartbeat == 0 {
		return Pulse{Agent: a.ID, Every: "disabled"}
	}
	return Pulse{a.ID, true, a.Heartbeat.String(), new(a.Heartbeat.Milliseconds())}
}
