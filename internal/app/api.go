package app

import (
	"context"
	"path/filepath"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// GatewayToken returns the token that API clients need.
func GatewayToken(c *config.Config) (string, error) {
	if token := string(c.Gateway.Auth.Token); token != "" {
		return token, nil
	}
	return home.Token(c.Home)
}

// buildAPI makes the path of a message, and the HTTP way into it.
func (a *App) buildAPI() error {
	token, err := GatewayToken(a.Config)
	if err != nil {
		return err
	}
	a.secrets.Add(token, a.client.Token)

	a.buildPath()
	c := a.Config.Gateway
	a.api = &gateway.Server{
		Methods: a.methods, Routes: a.httpRoutes, Intake: a.intake, Dispatcher: a.dispatcher,
		Authenticate: gateway.Authenticator(a.db, token, a.client.Token), LocalToken: a.client.Token, Logins: &a.hub.Logins,
		Origins: c.ControlUI.AllowedOrigins, ChatCompletions: c.HTTP.Endpoints.ChatCompletions.Enabled, Responses: c.HTTP.Endpoints.Responses.Enabled,
		Serving: a.Serve, Home: a.Config.Home, ConfigPath: filepath.Join(a.Config.Home, config.FileName),
		Models: gateway.Models{Choice: a.sessionChoice, Pick: a.pickModel, Window: a.window}, Tools: a.toolsOf,
	}
	for _, parts := range a.agents {
		agent := parts.config
		a.api.Agents = append(a.api.Agents, gateway.AgentFacts{
			ID: agent.ID, Name: agent.Name, Model: agent.Model.Primary, Workspace: agent.Workspace, Heartbeat: a.hearts[agent.ID].Every, Checkouts: a.checkouts,
		})
	}
	a.serveMethods(a.api)
	return nil
}

func (a *App) sessionChoice(db store.Reader, key turn.SessionKey) (store.ModelChoice, error) {
	if parts := a.agent(key.Agent()); parts != nil {
		return a.choice(db, parts.config, &turn.Request{Authority: turn.Authority{Session: key}})
	}
	return db.ModelChoice(key) // whose agent has been removed
}

func (a *App) window(ctx context.Context, ref string) int {
	info, _ := a.providers.Describe(ctx, ref) // models.list says why it is not known
	return info.Window
}

func (a *App) toolsOf(req *turn.Request) []*tool.Tool {
	t, parts := &turn.Turn{Request: *req}, a.agent(req.Agent())
	if model, err := parts.Model(t); err == nil {
		t.Answerer = model.Info().Author
	}
	t.Filter = a.policy.Filter(t)
	return a.gate.Allowed(t)
}
