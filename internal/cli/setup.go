package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/setup"
)

// addSetup makes the bare command a chat, and adds onboard.
func (e *env) addSetup(root *cobra.Command) {
	var params gateway.RunParams
	root.Long = root.Short + ".\n\nWith no command, Chela sets itself up if need be and opens a chat."
	root.RunE = func(cmd *cobra.Command, _ []string) error { return e.chat(cmd.Context(), params) }
	root.Flags().StringVar(&params.Model, "model", "", "the model to chat with, as provider/model")
	root.Flags().StringVar(&params.Session, "session", "", "the session's key or name (default: main)")
	root.Flags().StringVar(&params.Agent, "agent", "", "the agent's id")
	root.AddCommand(e.onboardCommand())
}

func newSetup(c *config.Config, con *console) *setup.Setup {
	return &setup.Setup{Config: c, Local: app.LocalServer(c), HTTP: http.DefaultClient, Console: con}
}

// unattended returns a set-up that asks, downloads and saves nothing.
func (e *env) unattended(c *config.Config) *setup.Setup { return newSetup(c, e.newConsole()) }
