package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the methods that concern MCP.
type (
	// Query is the parameters of [StatusMethod].
	Query struct {
		// Name limits the report to one server.
		Name string `json:"name,omitzero"`
		// Wait starts the servers, and answers once each is ready or has failed.
		Wait bool `json:"wait,omitzero"`
	}
	// ServerRef names a server.
	ServerRef struct {
		Name string `json:"name"`
	}
	// Report is the result of [StatusMethod].
	Report struct {
		Servers []Status `json:"servers"`
	}
)

// The methods that concern MCP.
var (
	StatusMethod  = rpc.Method[Query, Report]{Name: "mcp.status", Scope: rpc.Read, Summary: "Report on the MCP servers: state, tools and last error"}
	RestartMethod = rpc.Method[ServerRef, Report]{Name: "mcp.restart", Summary: "Connect to an MCP server anew"}
)

func (m servers) only(name string) (servers, error) {
	server, known := m[name]
	if !known {
		return nil, turn.Notice(fmt.Sprintf("There is no MCP server %q; %s", name, suggest.Choice(name, slices.Sorted(maps.Keys(m)))))
	}
	return servers{name: server}, nil
}

func (m servers) report() (report Report) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		status := Status{Name: name, State: Disabled}
		if m[name] != nil {
			status = m[name].Status()
		}
		report.Servers = append(report.Servers, status)
	}
	return report
}

func (m servers) status(ctx context.Context, _ rpc.Caller, p Query) (_ Report, err error) {
	if p.Name != "" {
		m, err = m.only(p.Name)
	}
	if p.Wait {
		m.each(func(s *Server) { _ = s.Await(ctx) }) // The report has the error.
	}
	return m.report(), err
}

func (m servers) restart(ctx context.Context, caller rpc.Caller, p ServerRef) (Report, error) {
	one, err := m.only(p.Name)
	if err != nil {
		return Report{}, err
	}
	one.each((*Server).Restart)
	return one.status(ctx, caller, Query{Wait: true})
}
