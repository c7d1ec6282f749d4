package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) nodesCommand() *cobra.Command {
	list := func(cmd *cobra.Command, _ []string) error {
		return report(cmd, e, machine.PairingsMethod, rpc.None{}, showNodes)
	}
	decide := func(use, short string, method rpc.Method[machine.RequestRef, machine.Decision]) *cobra.Command {
		return &cobra.Command{Use: use + " CODE", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, method, machine.RequestRef{Code: args[0]}, func(w io.Writer, d machine.Decision) {
				fmt.Fprintf(w, "The request of %s is %s.\n", d.Node.Name, d.Decision)
			})
		}}
	}
	cmd := &cobra.Command{Use: "nodes", Short: "Decide which of your other machines the assistant may use", Args: cobra.NoArgs, RunE: list}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List paired nodes and those that wait", Args: cobra.NoArgs, RunE: list},
		decide("approve", "Pair a node, or accept what more it offers", machine.ApproveMethod),
		decide("reject", "Turn a node's request down", machine.RejectMethod),
		&cobra.Command{Use: "describe NAME", Short: "Show what a node offers", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, machine.DescribeMethod, machine.NodeRef{ID: args[0]}, showNode)
		}},
		&cobra.Command{Use: "rename NAME NEW", Short: "Give a node another name", Args: cobra.ExactArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, machine.RenameMethod, machine.Renaming{NodeRef: machine.NodeRef{ID: args[0]}, Name: args[1]}, func(w io.Writer, p machine.Profile) {
				fmt.Fprintf(w, "It is now named %s.\n", p.Name)
			})
		}},
		&cobra.Command{Use: "remove NAME", Short: "Lock a node out", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, machine.RemoveMethod, machine.NodeRef{ID: args[0]}, func(w io.Writer, p machine.Profile) {
				fmt.Fprintf(w, "%s is locked out.\n", p.Name)
			})
		}},
	)
	return cmd
}

func nodeState(n machine.Node) string {
	if n.Connected || n.LastSeen == 0 {
		return n.State()
	}
	return "last connected " + ago(time.UnixMilli(n.LastSeen))
}

func showNodes(w io.Writer, list machine.Pairings) {
	if len(list.Pending)+len(list.Paired) == 0 {
		fmt.Fprintln(w, machine.ErrNone)
		return
	}
	fmt.Fprintln(w, "NAME\tID\tFROM\tSTATE\tOFFERS TO")
	for _, p := range list.Pending {
		fmt.Fprintf(w, "%s\t%.12s\t%s\twaiting with code %s\t%s\n", p.Name, p.ID, p.RemoteIP, p.Code, strings.Join(p.Lines(), "; "))
	}
	for _, n := range list.Paired {
		fmt.Fprintf(w, "%s\t%.12s\t%s\t%s\t%s\n", n.Name, n.ID, n.RemoteIP, nodeState(n), strings.Join(n.Lines(), "; "))
	}
}

func showNode(w io.Writer, n machine.Node) {
	fmt.Fprintf(w, "Name\t%s\nId\t%s\nSystem\t%s\nFrom\t%s\nState\t%s\n", n.Name, n.ID, n.Platform, n.RemoteIP, nodeState(n))
	fmt.Fprintf(w, "Can\t%s\nCommands\t%s\n", strings.Join(n.Lines(), "\n\t"), strings.Join(n.Commands, ", "))
	for _, command := range slices.Sorted(maps.Keys(n.Withheld)) {
		fmt.Fprintf(w, "Withheld\t%s: %s\n", command, n.Withheld[command])
	}
}
