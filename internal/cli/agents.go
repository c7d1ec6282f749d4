package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
)

type agentRow struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Default   bool   `json:"default"`
	Model     string `json:"model"`
	Workspace string `json:"workspace"`
}

func (e *env) agentsCommand() *cobra.Command {
	// withConfig runs change, and shows the agents as they then are.
	withConfig := func(change func(*config.Config, []string) error) func(*cobra.Command, []string) error {
		return func(_ *cobra.Command, args []string) error {
			dir, err := home.Locate()
			if err != nil {
				return err
			}
			c, err := config.Load(dir, os.Environ())
			if err == nil && change != nil {
				if err = change(c, args); err == nil {
					c, err = config.Load(dir, os.Environ())
				}
			}
			if err != nil {
				return err
			}
			var rows []agentRow
			for _, a := range c.AgentList() {
				rows = append(rows, agentRow{a.ID, a.Name, a.Default, a.Model.Primary, a.Workspace})
			}
			return show(e, rows, showAgents)
		}
	}
	var agent config.Agent
	add := &cobra.Command{
		Use: "add ID", Short: "Add an agent with its own workspace and history", Args: cobra.ExactArgs(1),
		Example: "  chela agents add work --model anthropic/claude-sonnet-4-5",
		RunE: withConfig(func(c *config.Config, args []string) error {
			agent.ID = args[0]
			return c.AddAgent(agent)
		}),
	}
	add.Flags().StringVar(&agent.Name, "name", "", "what it calls itself")
	add.Flags().StringVar(&agent.Model.Primary, "model", "", "its model (default: that of all agents)")
	add.Flags().StringVar(&agent.Workspace, "workspace", "", "its folder (default: workspace-ID in Chela's home)")
	cmd := &cobra.Command{Use: "agents", Short: "Keep several assistants apart"}
	cmd.AddCommand(add,
		&cobra.Command{Use: "list", Short: "List the agents", Args: cobra.NoArgs, RunE: withConfig(nil)},
		&cobra.Command{
			Use: "remove ID", Short: "Remove an agent, and keep its workspace and history", Args: cobra.ExactArgs(1),
			RunE: withConfig(func(c *config.Config, args []string) error { return c.RemoveAgent(strings.ToLower(args[0])) }),
		})
	return cmd
}

func showAgents(w io.Writer, rows []agentRow) {
	fmt.Fprintln(w, "ID\tNAME\tMODEL\tWORKSPACE")
	for _, a := range rows {
		if a.Default {
			a.ID += " (default)"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", a.ID, a.Name, a.Model, a.Workspace)
	}
}
