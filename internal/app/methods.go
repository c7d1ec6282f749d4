package app

import (
	"slices"

	"github.com/chela-agent/chela/internal/approval"
	"github.com/chela-agent/chela/internal/command"
	"github.com/chela-agent/chela/internal/gateway"
)

// serveMethods fills the method table.
func (a *App) serveMethods(api *gateway.Server) {
	api.ServeAgent()
	a.serveModels()
	gateway.Status.Serve(a.methods, a.status)
	gateway.ServePairing(a.methods, a.db, a.policy.Roles)
	gateway.ServeTokens(a.methods, a.db, a.policy.Roles)
	gateway.ServeApprovals(a.methods, a.db)
	gateway.ServeUsage(a.methods, a.budget)
	gateway.ServeSessions(a.methods, a.sessions, a.policy.Roles, a.intake.Agents[0])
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
