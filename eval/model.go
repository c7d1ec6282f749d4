package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/provider/ollama"
)

// A model is all that the jobs take from the home folder of whoever runs them. Their
// chats, files and other settings stay out of it.
type model struct {
	ref       string
	providers map[string]models.Provider
	entries   models.Entries
	think     string
	environ   []string
	// relay is set for a model of the ChatGPT plan.
	relay *relay
	close func()
}

// reachesModel matches the variables that are needed to reach a model service.
var reachesModel = regexp.MustCompile(`(?i)^(PATH|HOME|\w+_API_KEYS?|(AWS|AZURE|OLLAMA|SSL)_\w+|\w+_PROXY)$`)

func findModel(ctx context.Context, wanted string) (model, error) {
	dir, err := home.Locate()
	if err != nil {
		return model{}, err
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return model{}, err
	}
	defaults := c.Agents.Defaults
	m := model{
		ref:     defaults.Models.Resolve(cmp.Or(wanted, c.AgentList()[0].Model.Primary)),
		entries: defaults.Models, think: defaults.ThinkingDefault, close: func() {},
	}
	if m.ref == "" {
		return model{}, errors.New("no model is set; run `chela onboard`, or name one: make eval ARGS='-model provider/model'")
	}
	if err := c.CheckModel(m.ref); err != nil {
		return model{}, err
	}
	for name, value := range c.Vars {
		if reachesModel.MatchString(name) {
			m.environ = append(m.environ, name+"="+value)
		}
	}
	name, id, _ := strings.Cut(m.ref, "/")
	provider, configured := c.Models.Providers[name]
	if name == localmodel.Provider && provider.BaseURL == "" {
		// One server outlasts all the homes, so that the model loads once.
		server := c.LocalModel.Server(c.Host)
		address, err := server.Address(ctx)
		if err != nil {
			return model{}, err
		}
		m.close = func() { _ = server.Close() }
		provider.API, provider.BaseURL, configured = ollama.API, "http://"+address, true
		provider.Models = append(provider.Models, models.Model{ID: id, ContextWindow: server.Window})
	}
	if name == chatgpt.Provider && provider.BaseURL == "" {
		if m.relay, err = startRelay(ctx, c.Models.ChatGPT.Account(c.Home, http.DefaultClient, &secret.Redactor{})); err != nil {
			return model{}, err
		}
		m.close = m.relay.Close
	}
	if configured {
		m.providers = map[string]models.Provider{name: provider}
	}
	return m, nil
}
