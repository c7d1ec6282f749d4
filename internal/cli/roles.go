package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (e *env) policyCommand() *cobra.Command {
	var query gateway.PolicyQuery
	explain := &cobra.Command{
		Use:     "explain",
		Short:   "Show which tools a sender has, and which step removed the others",
		Example: "  chela policy explain --channel telegram --sender 123456789\n  chela policy explain --role member",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, gateway.PolicyExplain, query, showPolicy)
		},
	}
	flags := explain.Flags()
	flags.StringVar(&query.Channel, "channel", "", "the sender's channel")
	flags.StringVar(&query.Sender, "sender", "", "the sender's id")
	flags.StringVar(&query.Group, "group", "", "the id of the group chat in which they write")
	flags.StringVar((*string)(&query.Role), "role", "", "a role, instead of a sender (default: owner)")
	flags.StringVar(&query.Agent, "agent", "", "the agent's id")
	flags.StringVar(&query.Model, "model", "", "the model, as provider/model")
	cmd := &cobra.Command{Use: "policy", Short: "Inspect the tool policy"}
	cmd.AddCommand(explain)
	return cmd
}

func showPolicy(w io.Writer, r gateway.PolicyReport) {
	if r.Role == "" {
		fmt.Fprintln(w, "That sender is not let in, so no message of theirs reaches a model.")
		return
	}
	fmt.Fprintf(w, "As %s, with agent %s on %s:\n", r.Role, r.Agent, r.Model)
	for _, t := range r.Tools {
		if t.RemovedBy == nil {
			fmt.Fprintf(w, "%s\tallowed\n", t.Name)
		} else {
			fmt.Fprintf(w, "%s\tremoved by %s\n", t.Name, t.RemovedBy)
		}
	}
}

func (e *env) tokensCommand() *cobra.Command {
	var role string
	create := &cobra.Command{Use: "create NAME", Short: "Issue a token and print it, once", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		return report(cmd, e, gateway.TokensCreate, gateway.TokenParams{Name: args[0], Role: turn.Role(role)}, func(w io.Writer, t gateway.IssuedToken) {
			fmt.Fprintln(w, t.Secret)
			if t.ID != t.Name {
				fmt.Fprintf(e.stderr, "The name %s was used before, so this token starts empty, as the user api:%s. What the earlier holder had is kept.\n", t.Name, t.ID)
			}
		})
	}}
	create.Flags().StringVar(&role, "role", string(turn.Member), "the role of whoever holds the token")
	cmd := &cobra.Command{Use: "tokens", Short: "Issue API tokens for a role"}
	cmd.AddCommand(
		create,
		&cobra.Command{Use: "list", Short: "List the issued tokens", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, gateway.TokensList, rpc.None{}, func(w io.Writer, tokens []store.Token) {
				fmt.Fprintln(w, "NAME\tROLE\tISSUED\tUSER")
				for _, t := range tokens {
					fmt.Fprintf(w, "%s\t%s\t%s\tapi:%s\n", t.Name, t.Role, ago(t.Created), t.ID)
				}
			})
		}},
		&cobra.Command{Use: "revoke NAME", Short: "End a token", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, gateway.TokensRevoke, gateway.TokenParams{Name: args[0]}, func(w io.Writer, t store.Token) {
				fmt.Fprintf(w, "The token %s no longer works, and its work has been stopped. Its files and sessions are kept: `chela sessions list --user api:%s`.\n", t.Name, t.ID)
			})
		}},
	)
	return cmd
}
