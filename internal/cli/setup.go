package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/ops/setup"
	"github.com/chela-agent/chela/internal/rpc"
)

// addSetup makes the bare command a chat, and adds onboard.
func (e *env) addSetup(root *cobra.Command) {
	var params gateway.RunParams
	root.Long = root.Short + ".\n\nWith no command, Chela sets itself up if need be and opens a chat."
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		err := e.ensureGatewayModel(cmd.Context(), params)
		if err == nil {
			err = e.chat(cmd.Context(), params)
		}
		if errors.Is(err, setup.ErrLeft) {
			// Leaving at the question is no more a failure than leaving at the chat's prompt.
			fmt.Fprintln(e.stderr, "No model was set up. Run `chela` again to choose one.")
			return nil
		}
		return err
	}
	root.Flags().StringVar(&params.Model, "model", "", "the model to chat with, as provider/model")
	root.Flags().StringVar(&params.Session, "session", "", "the session's key or name (default: main)")
	root.Flags().StringVar(&params.Agent, "agent", "", "the agent's id")
	root.Flags().StringVar(&params.Project, "project", "", projectUsage)
	root.AddCommand(e.onboardCommand())
}

func newSetup(c *config.Config, con *console) *setup.Setup {
	return &setup.Setup{
		Config: c, Local: c.LocalModel.Server(c.Host), HTTP: http.DefaultClient, Console: con, Terminal: con.interactive(),
		ChatGPT: c.Models.ChatGPT.Account(c.Home, http.DefaultClient, &secret.Redactor{}), Try: config.TryModel, OpenBrowser: openOnDesktop,
	}
}

// ensureGatewayModel asks the first-run question if a gateway is running without a model. When
// none runs, the chat does that itself.
func (e *env) ensureGatewayModel(ctx context.Context, params gateway.RunParams) error {
	con := e.newConsole()
	if !con.interactive() || params.Model != "" {
		return nil
	}
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	_, status, down := askGateway(ctx, dir)
	if down != nil || slices.ContainsFunc(status.Agents, func(a monitor.AgentStatus) bool { return a.Model != "" }) {
		return nil
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return err
	}
	s := newSetup(c, con)
	s.Interactive, s.Save = true, true
	if err := s.UseModel(ctx, ""); err != nil {
		return err
	}
	e.refreshGateway(ctx, dir)
	return nil
}

// refreshGateway has a running gateway take in what set-up has saved. Asking for its
// status has it read the sign-in to ChatGPT, and so mask the tokens.
func (e *env) refreshGateway(ctx context.Context, dir string) {
	holder, _, down := askGateway(ctx, dir)
	if down != nil {
		return
	}
	client := &rpc.Client{URL: holder.URL, Token: holder.Token, HTTP: http.DefaultClient}
	if _, err := config.ReloadMethod.Call(ctx, client, rpc.None{}); err != nil {
		fmt.Fprintln(e.stderr, "Warning: the running gateway could not load the config:", printable(err.Error()))
	}
}

// unattended returns a set-up that asks, downloads and saves nothing.
func (e *env) unattended(c *config.Config) *setup.Setup { return newSetup(c, e.newConsole()) }
