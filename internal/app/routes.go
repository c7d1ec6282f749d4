package app

import (
	"cmp"

	"github.com/chela-agent/chela/internal/engine/dispatch"
)

func (a *App) buildRoutes() error {
	a.routes = &dispatch.Routes{Scope: a.Config.Session.DMScope, Links: map[string]string{}}
	for _, agent := range a.Config.AgentList() {
		a.routes.Agents = append(a.routes.Agents, agent.ID)
	}
	for _, b := range a.Config.Bindings {
		m := b.Match
		a.routes.Bindings = append(a.routes.Bindings, dispatch.Binding{
			Agent: b.AgentID, Channel: m.Channel, Account: m.AccountID, Space: cmp.Or(m.GuildID, m.TeamID), Badges: m.Roles,
			Peer: m.Peer.ID, Direct: m.Peer.Kind == "direct" || m.Peer.Kind == "dm",
		})
	}
	for name, senders := range a.Config.Session.IdentityLinks {
		for _, sender := range senders {
			a.routes.Links[sender] = name
		}
	}
	a.slash = append(a.slash, a.routes.Command(a.policy.Roles))
	return nil
}
