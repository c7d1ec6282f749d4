package app

import (
	"cmp"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/safety/budget"
)

// localHost stands for the child, whose port is not known until it starts.
const (
	localHost = "local-model.invalid"
	localURL  = "http://" + localHost
)

// LocalServer returns the child that a config describes, not yet started.
func LocalServer(c *config.Config) *localmodel.Server {
	command := c.LocalModel.Command
	if strings.Contains(command, "/") {
		command = c.Path(command)
	}
	return &localmodel.Server{
		Dir: filepath.Join(c.Home, "local"), Command: command, Mirror: c.LocalModel.Mirror, SHA256: c.LocalModel.SHA256,
		Window: c.LocalModel.ContextWindow, KeepAlive: time.Duration(c.LocalModel.KeepAliveMinutes) * time.Minute, Getenv: c.Vars.Get,
	}
}

// CheckModel reports a model whose provider is unknown or lacks its key. It makes no
// request.
func CheckModel(c *config.Config, ref string) error {
	r := standaloneRegistry(c)
	r.Providers[localmodel.Provider] = provider.Provider{BaseURL: localURL}
	return r.Check(c.Agents.Defaults.Models.Resolve(ref))
}

// startLocalModel adds the provider "local", unless the config has a server by that
// name. The child starts with the first request, so that only those who need a model
// wait for it.
func (a *App) startLocalModel() error {
	p := a.Config.Models.Providers[localmodel.Provider]
	if p.BaseURL != "" {
		return nil
	}
	server := keep(a, "local model", a.Config.LocalModel, func() (*localmodel.Server, func() error) {
		server := LocalServer(a.Config)
		return server, server.Close
	})
	a.http = &http.Client{Transport: localRoute{a.http.Transport, localmodel.Thrifty{Server: server}}}

	p.API, p.BaseURL = ollama.API, localURL
	for _, id := range server.Models() {
		if !slices.ContainsFunc(p.Models, func(m models.Model) bool { return m.ID == id }) {
			p.Models = append(p.Models, models.Model{ID: id})
		}
	}
	for i, m := range p.Models {
		p.Models[i].ContextWindow = cmp.Or(m.ContextWindow, server.Window)
		p.Models[i].MaxTokens = cmp.Or(m.MaxTokens, server.Window/4)
		p.Models[i].Cost = cmp.Or(m.Cost, &budget.Cost{})
	}
	a.Config.Models.Put(localmodel.Provider, p)
	return nil
}

// localRoute sends requests for localHost to the child, and all others on.
type localRoute struct{ other, local http.RoundTripper }

func (r localRoute) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == localHost {
		return r.local.RoundTrip(req)
	}
	return r.other.RoundTrip(req)
}

func (r localRoute) CloseIdleConnections() { (&http.Client{Transport: r.other}).CloseIdleConnections() }
