package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/extend/mcp/mcpserver"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// MCPDir returns the folder with the logins of MCP servers.
func MCPDir(home string) string { return filepath.Join(home, "mcp") }

// mcpServers are by name. One that is switched off is nil.
type mcpServers map[string]*mcp.Server

func (a *App) addMCP() error {
	servers, configured := mcpServers{}, a.Config.AllMCPServers()
	host := mcp.Host{Dir: MCPDir(a.Config.Home), HTTP: a.transport, Log: a.log, Secrets: a.secrets}
	meet := sync.OnceFunc(func() { servers.each((*mcp.Server).Meet) })
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		servers[name] = nil
		if !configured[name].Enabled {
			continue
		}
		settings := a.mcpSettings(name, configured[name])
		server := keep(a, "mcp "+name, settings, func() (*mcp.Server, func() error) {
			server := mcp.New(host, settings)
			return server, server.Close
		})
		servers[name] = server
		a.clocks = append(a.clocks, func(context.Context) { server.Start() })
		a.toolSources = append(a.toolSources, func(*turn.Turn) *gate.Set {
			if !a.Serve { // where no later turn would get the tools
				meet()
			}
			return server.Tools()
		})
	}
	a.checks = append(a.checks, servers.problems)
	gateway.MCPStatus.Serve(a.methods, servers.status)
	gateway.MCPRestart.Serve(a.methods, servers.restart)

	gateway.ResourcesList.Serve(a.methods, a.listResources)
	gateway.ResourcesRead.Serve(a.methods, a.readResource)
	a.httpRoutes["/mcp"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.api.Admit(w, r, func(caller rpc.Caller) http.Handler { return mcpserver.Handler(a.methods, caller) })
	})
	return nil
}

func (a *App) mcpSettings(name string, c mcp.ServerConfig) mcp.Settings {
	s := mcp.Settings{
		Name: name, URL: c.URL, Transport: c.Transport, Headers: map[string]string{},
		ConnectTimeout: time.Duration(c.ConnectionTimeoutMs) * time.Millisecond, CallTimeout: time.Duration(c.RequestTimeoutMs) * time.Millisecond,
		Include: c.ToolFilter.Include, Exclude: c.ToolFilter.Exclude,
		OnDemand: c.OnDemand, Untrusted: c.Untrusted, TrustHints: c.TrustHints, Approval: c.Approval,
	}
	for header, value := range c.Headers {
		s.Headers[header] = string(value)
		if _, token, ok := strings.Cut(string(value), " "); ok && setting.Sensitive(header, token) {
			a.secrets.Add(token) // without its "Bearer"
		}
	}
	if c.Command == "" {
		return s
	}
	// Not the workspace, where a model could plant the package that npx or uvx then runs.
	s.Transport, s.Dir = mcp.Stdio, a.Config.Path(cmp.Or(c.Cwd, "~"))
	s.Argv = append([]string{c.Command}, c.Args...)
	for i, word := range s.Argv {
		if strings.HasPrefix(word, "~/") {
			s.Argv[i] = a.Config.Path(word)
		}
	}
	env := setting.Vars{"PATH": commandPath(a.Config)}
	for _, name := range []string{"HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		if value := a.Config.Vars.Get(name); value != "" {
			env[name] = value
		}
	}
	for name, value := range c.Env {
		env[name] = string(value)
	}
	s.Env = slices.Sorted(slices.Values(env.Environ()))
	return s
}

// each does something to all running servers at once.
func (m mcpServers) each(do func(*mcp.Server)) {
	var all sync.WaitGroup
	for _, server := range m {
		if server != nil {
			all.Go(func() { do(server) })
		}
	}
	all.Wait()
}

func (m mcpServers) only(name string) (mcpServers, error) {
	server, known := m[name]
	if !known {
		return nil, turn.Notice(fmt.Sprintf("There is no MCP server %q; %s", name, suggest.Choice(name, slices.Sorted(maps.Keys(m)))))
	}
	return mcpServers{name: server}, nil
}

func (m mcpServers) report() (report gateway.MCPReport) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		status := mcp.Status{Name: name, State: mcp.Disabled}
		if m[name] != nil {
			status = m[name].Status()
		}
		report.Servers = append(report.Servers, status)
	}
	return report
}

func (m mcpServers) status(ctx context.Context, _ rpc.Caller, p gateway.MCPQuery) (_ gateway.MCPReport, err error) {
	if p.Name != "" {
		m, err = m.only(p.Name)
	}
	if p.Wait {
		m.each(func(s *mcp.Server) { _ = s.Await(ctx) }) // the report has the error
	}
	return m.report(), err
}

func (m mcpServers) restart(ctx context.Context, caller rpc.Caller, p gateway.MCPServerRef) (gateway.MCPReport, error) {
	one, err := m.only(p.Name)
	if err != nil {
		return gateway.MCPReport{}, err
	}
	one.each((*mcp.Server).Restart)
	return one.status(ctx, caller, gateway.MCPQuery{Wait: true})
}

func (m mcpServers) problems() (problems []string) {
	for _, s := range m.report().Servers {
		if s.State == mcp.Failed || s.State == mcp.NeedsLogin {
			problems = append(problems, fmt.Sprintf("the MCP server %s is down: %s", s.Name, s.LastError))
		}
		for _, why := range s.Dropped {
			problems = append(problems, fmt.Sprintf("a tool of the MCP server %s is left out (list it in toolFilter.exclude to hear no more of it): %s", s.Name, why))
		}
	}
	return problems
}
