package mcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Dir returns the folder with the logins of MCP servers.
func Dir(home string) string { return filepath.Join(home, "mcp") }

// Feature returns the tools of the configured servers, and the methods that report on them.
// A server stays connected through a reload that leaves its settings as they are.
func Feature(env *feature.Env, configured ServerConfigs, choices *choice.Choices) feature.Feature {
	asker := questions{env.DB, choices}
	all, host := servers{}, Host{Dir: Dir(env.Home), HTTP: env.HTTP, Log: env.Log, Secrets: env.Secrets}
	f := feature.Feature{
		Methods: func(table rpc.Table) {
			StatusMethod.Serve(table, all.status)
			RestartMethod.Serve(table, all.restart)
		},
		Problems: all.problems,
		Start: func() error {
			all.each(func(s *Server) { s.asker.Store(&asker) })
			return nil
		},
		Serve: func(context.Context) { all.each((*Server).Start) },
	}
	if len(configured) > 0 {
		choices.Handle(questionKind, pressed)
		choices.Await(questionKind, isAsked)
		f.Commands = []feature.Command{{Name: "answer", Description: "answer an MCP server's question", Hidden: true, Run: written}}
		f.Receiving = asker.readAnswer
	}
	meet := sync.OnceFunc(func() { all.each((*Server).Meet) })
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		all[name] = nil
		if !configured[name].Enabled {
			continue
		}
		settings := configured[name].settings(env, name)
		server := feature.Reuse(env, "mcp "+name, settings, func() (*Server, func() error) {
			server := New(host, settings)
			return server, server.Close
		})
		all[name] = server
		f.ToolSources = append(f.ToolSources, func(*turn.Turn) *tool.Set {
			if !env.Serving { // No later turn would get the tools.
				meet()
			}
			return server.Tools()
		})
	}
	return f
}

// servers are by name. One that is switched off is nil.
type servers map[string]*Server

func (c ServerConfig) settings(env *feature.Env, name string) Settings {
	s := Settings{
		Name: name, URL: c.URL, Transport: c.Transport, Headers: map[string]string{},
		ConnectTimeout: time.Duration(c.ConnectionTimeoutMs) * time.Millisecond, CallTimeout: time.Duration(c.RequestTimeoutMs) * time.Millisecond,
		Include: c.ToolFilter.Include, Exclude: c.ToolFilter.Exclude,
		OnDemand: c.OnDemand, Untrusted: c.Untrusted, TrustHints: c.TrustHints, Approval: c.Approval,
	}
	for header, value := range c.Headers {
		s.Headers[header] = string(value)
		if _, token, ok := strings.Cut(string(value), " "); ok && setting.Sensitive(header, token) {
			env.Secrets.Add(token) // It is also masked without its "Bearer".
		}
	}
	if c.Command == "" {
		return s
	}
	// Not the workspace, where a model could plant the package that npx or uvx then runs.
	s.Transport, s.Dir = Stdio, env.Path(cmp.Or(c.Cwd, "~"))
	s.Argv = append([]string{c.Command}, c.Args...)
	for i, word := range s.Argv {
		if strings.HasPrefix(word, "~/") {
			s.Argv[i] = env.Path(word)
		}
	}
	vars := setting.Vars{"PATH": env.CommandPath()}
	for _, name := range []string{"HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		if value := env.Vars.Get(name); value != "" {
			vars[name] = value
		}
	}
	for name, value := range c.Env {
		vars[name] = string(value)
	}
	s.Env = slices.Sorted(slices.Values(vars.Environ()))
	return s
}

// each does something to all running servers at once.
func (m servers) each(do func(*Server)) {
	var all sync.WaitGroup
	for _, server := range m {
		if server != nil {
			all.Go(func() { do(server) })
		}
	}
	all.Wait()
}

func (m servers) problems() (problems []string) {
	for _, s := range m.report().Servers {
		if s.State == Failed || s.State == NeedsLogin {
			problems = append(problems, fmt.Sprintf("the MCP server %s is down: %s", s.Name, s.LastError))
		}
		for _, why := range s.Dropped {
			problems = append(problems, fmt.Sprintf("a tool of the MCP server %s is left out (list it in toolFilter.exclude to hear no more of it): %s", s.Name, why))
		}
	}
	return problems
}
