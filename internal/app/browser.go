package app

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/browser"
	"github.com/chela-agent/chela/internal/turn"
)

// FindBrowser returns the program that the browser tool would start.
func FindBrowser(c *config.Config) (string, error) {
	return browser.Find(browserExecutable(c), c.Vars.Get("PATH"))
}

// browserExecutable leaves a bare name to be looked up.
func browserExecutable(c *config.Config) string {
	if !strings.Contains(c.Browser.ExecutablePath, "/") {
		return c.Browser.ExecutablePath
	}
	return c.Path(c.Browser.ExecutablePath)
}

func (a *App) addBrowser() error {
	c := a.Config.Browser
	if !c.Enabled {
		return nil
	}
	o := browser.Options{
		Executable: browserExecutable(a.Config), Dir: filepath.Join(a.Config.Home, "browser"), Getenv: a.Config.Vars.Get,
		Headless: c.Headless, NoSandbox: c.NoSandbox, Evaluate: c.EvaluateEnabled, Guard: a.guard(), Log: a.log,
		Timeout: time.Duration(c.TimeoutSeconds) * time.Second, Idle: time.Duration(c.IdleMinutes) * time.Minute,
	}
	a.browser = keep(a, "browser", []any{c, a.Config.Tools.Exec.Network}, func() (*browser.Browser, func() error) {
		b := browser.New(o)
		return b, func() error {
			b.Close()
			return nil
		}
	})
	a.tools = append(a.tools, a.browser.Tool(browser.ToolOptions{Found: a.found, Files: a.files(), MaxResultBytes: a.Config.Tools.MaxResultBytes}))
	return nil
}

// serveBrowserControl listens on loopback, whatever gateway.bind says.
func (a *App) serveBrowserControl() error {
	if !a.Serve || a.browser == nil || !a.Config.Browser.Control.Enabled {
		return nil
	}
	token, err := GatewayToken(a.Config)
	if err != nil {
		return err
	}
	agent, authenticate := a.agents[0].config, gateway.Authenticator(a.db, token)
	caller := browser.Caller{Files: func() (backend.Folder, error) {
		return a.files().OpenAt(backend.Place{Space: store.Space{Agent: agent.ID}, Dir: agent.Workspace, WriteNoLinks: true})
	}}
	stop, err := a.serveBeside("127.0.0.1", a.port()+2, a.browser.Control(caller, func(token string) bool {
		holder, err := authenticate(token)
		return err == nil && holder.Role == turn.Owner
	}))
	if err != nil {
		return fmt.Errorf("browser.control: %w; stop the program on that port, or set gateway.port", err)
	}
	a.onClose(func(context.Context) { stop() })
	return nil
}
