package app

import (
	"slices"

	"github.com/chela-agent/chela/internal/command"
	"github.com/chela-agent/chela/internal/gateway"
)

// serveMethods fills the method table.
func (a *App) serveMethods(api *gateway.Server) {
	api.ServeAgent()
	a.serveModels()
	gateway.Status.Serve(a.methods, a.status)
	gateway.ServePairing(a.methods, a.db, []string{"owner", "member", "viewer"})
}

// commands returns the slash commands.
func (a *App) commands() []command.Command {
	return slices.Concat(
		command.Basics(a.sessionFacts),
		a.modelCommands(),
	)
}
