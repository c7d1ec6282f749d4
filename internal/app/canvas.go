package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/canvas"
)

func (a *App) addCanvas() error {
	c := a.Config.Canvas
	if !c.Enabled {
		return nil
	}
	port := func() int { return cmp.Or(c.Port, a.port()+1) }
	a.canvas = &canvas.Canvas{
		Files: a.files(), Dir: a.spaceDir,
		URL: func() string { return cmp.Or(c.PublicURL, fmt.Sprint("http://127.0.0.1:", port())) },
	}
	if a.Serve {
		host := "127.0.0.1"
		if a.Config.Gateway.Bind == "lan" {
			host = ""
		}
		a.canvas.Listen = func(pages http.Handler) (func(), error) {
			stop, err := a.serveBeside(host, port(), pages)
			if err != nil {
				return nil, fmt.Errorf("canvas pages cannot be served: %w; stop the program on that port, or set canvasHost.port", err)
			}
			return stop, nil
		}
	}
	a.onClose(func(context.Context) { a.canvas.Close() })
	a.tools = append(a.tools, a.canvas.Tool())
	return nil
}

// serveCanvas brings back the links of earlier runs. A port that is taken does not
// stop the gateway.
func (a *App) serveCanvas() error {
	if a.canvas != nil && a.Serve {
		if err := a.canvas.Sync(); err != nil {
			a.log.Error(err.Error())
		}
	}
	return nil
}

// spaceDir is [App.folder] outside a turn.
func (a *App) spaceDir(s store.Space) (string, error) {
	switch parts := a.agent(s.Agent); {
	case parts == nil:
		return "", fmt.Errorf("there is no agent %q", s.Agent)
	case s.Person == "":
		return parts.config.Workspace, nil
	default:
		return workspace.Personal(a.Config.Home, s.Agent, s.Person)
	}
}
