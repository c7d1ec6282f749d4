package browser

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/web"
)

// Find returns the program that the browser tool would start.
func (c Config) Find(host setting.Host) (string, error) {
	return Find(host.Program(c.ExecutablePath), host.Vars.Get("PATH"))
}

// Parts are what the browser needs of other features.
type Parts struct {
	Guard   *netguard.Guard
	Found   web.Found
	Files   backend.Backend
	Servers Servers
	// IsOwner reports whether a token is an owner's, for the control routes.
	IsOwner func(token string) bool
}

// Feature returns the browser tool and its control routes, if it is enabled. The browser keeps
// its tabs through a reload that leaves its settings as they are.
func Feature(env *feature.Env, c Config, parts Parts) feature.Feature {
	if !c.Enabled {
		return feature.Feature{}
	}
	b := feature.Reuse(env, "browser", []any{c, parts.Guard.Allowed}, func() (*Browser, func() error) {
		b := New(Options{
			Executable: env.Program(c.ExecutablePath), Dir: filepath.Join(env.Home, "browser"), Getenv: env.Vars.Get,
			Headless: c.Headless, NoSandbox: c.NoSandbox, Evaluate: c.EvaluateEnabled, Guard: parts.Guard, Log: env.Log,
			Timeout: time.Duration(c.TimeoutSeconds) * time.Second, Idle: time.Duration(c.IdleMinutes) * time.Minute,
		})
		return b, func() error {
			b.Close()
			return nil
		}
	})
	f := feature.Feature{Tools: []*tool.Tool{b.Tool(ToolOptions{Found: parts.Found, Files: parts.Files, Servers: parts.Servers, MaxResultBytes: env.MaxResultBytes})}}
	if env.Serving && c.Control.Enabled {
		control := &controlServer{env: env, browser: b, parts: parts}
		f.Start, f.Close = control.start, control.close
	}
	return f
}

// A controlServer serves the control routes on loopback, whatever gateway.bind says.
type controlServer struct {
	env     *feature.Env
	browser *Browser
	parts   Parts
	stop    func()
}

func (s *controlServer) start() (err error) {
	agent := s.env.Agents[0]
	caller := Caller{Files: func() (backend.Folder, error) {
		return s.parts.Files.OpenAt(backend.Place{Space: store.Space{Agent: agent.ID}, Dir: agent.Workspace, WriteNoLinks: true})
	}}
	if s.stop, err = s.env.ServeBeside("127.0.0.1", s.env.Port+2, s.browser.Control(caller, s.parts.IsOwner)); err != nil {
		return fmt.Errorf("browser.control: %w; stop the program on that port, or set gateway.port", err)
	}
	return nil
}

func (s *controlServer) close(context.Context) {
	if s.stop != nil {
		s.stop()
	}
}
