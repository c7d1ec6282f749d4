package app

import (
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/ops/settings"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/provider/models"
)

// settings is set-up by chat. A turn that changes the config outlasts its generation, and so
// asks for the current one.
func (g *generation) settings(connections *connection.Set) feature.Feature {
	a := g.app
	return settings.Feature(g.env, settings.Options{
		Config:      func() *config.Config { return a.current.Load().config },
		Models:      func() *models.Catalog { return a.current.Load().models },
		Routes:      func() *route.Routes { return a.current.Load().routes },
		Connections: connections,
		Reload:      a.Reload, Authors: &a.authors, Client: a.client, Keys: g.keys, Undo: g.undo, Roles: g.policy.Roles, MayUse: g.policy.Gives, Activity: a.activity,
	})
}
