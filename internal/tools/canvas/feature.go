package canvas

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
)

// loopback starts a link that only this machine can open.
const loopback = "http://127.0.0.1:"

// Feature returns the canvas tool, if it is enabled. Its pages are served on the same
// interfaces as the gateway, which host names, and at its public address if origin gives one.
func Feature(env *feature.Env, c Config, files backend.Backend, host, origin string) feature.Feature {
	if !c.Enabled {
		return feature.Feature{}
	}
	port := cmp.Or(c.Port, env.Port+1)
	behindGateway := origin != "" && c.PublicURL == ""
	if behindGateway {
		c.PublicURL = origin + "/canvas"
	}
	canvas := &Canvas{
		Files: files,
		Dir:   func(s store.Space) (string, error) { return workspace.OfSpace(env, s) },
		URL:   func() string { return cmp.Or(c.PublicURL, fmt.Sprint(loopback, port)) },
	}
	f := feature.Feature{Tools: []*tool.Tool{canvas.Tool()}, Close: func(context.Context) { canvas.Close() }}
	if behindGateway {
		// A page's policy gives it an origin of its own, so it gets nothing of the dashboard's.
		f.Routes = map[string]http.Handler{"GET /canvas/{token}/{name...}": http.HandlerFunc(canvas.serve)}
	}
	if !env.Serving {
		return f
	}
	canvas.Listen = func(pages http.Handler) (func(), error) {
		stop, err := env.ServeBeside(host, port, pages)
		if err != nil {
			return nil, fmt.Errorf("canvas pages cannot be served: %w; stop the program on that port, or set canvasHost.port", err)
		}
		return stop, nil
	}
	// This brings back the links of earlier runs. A port that is taken does not stop the gateway.
	f.Start = func() error {
		if err := canvas.Sync(); err != nil {
			env.Log.Error(err.Error())
		}
		return nil
	}
	return f
}
