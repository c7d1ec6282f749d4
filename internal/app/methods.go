package app

import (
	"slices"

	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/safety/approval"
)

// serveMethods fills the method table.
func (a *App) serveMethods(api *gateway.Server) {
	api.ServeAgent()
	api.ServeAgents()
	api.ServeChat()
	api.ServeHealth()
	api.ServeTools()
	api.ServeSessions(a.sessions)
	gateway.ServeDevices(a.methods, a.db)
	a.serveModels()
	gateway.Status.Serve(a.methods, a.status)
	gateway.ServePairing(a.methods, a.db, a.policy.Roles)
	gateway.ServeTokens(a.methods, a.db, a.policy.Roles)
	gateway.ServeApprovals(a.methods, a.db)
	gateway.ServeUsage(a.methods, a.budget)
	api.ServeOperations(a.operations())
	gateway.ServeAudit(a.methods, a.db)
	gateway.PolicyExplain.Serve(a.methods, a.explainPolicy)
}

// commands returns the slash commands.
func (a *App) commands() []command.Command {
	return slices.Concat(
		command.Basics(a.sessionFacts),
		a.modelCommands(),
		[]command.Command{a.queue().Command()},
		approval.Commands(),
		a.budget.Commands(),
		a.slash,
	)
}
