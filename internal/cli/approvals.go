package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
)

func (e *env) approvalsCommand() *cobra.Command {
	list := func(cmd *cobra.Command, _ []string) error {
		return report(cmd, e, approval.ListMethod, rpc.None{}, showApprovals)
	}
	resolve := func(cmd *cobra.Command, args []string, verdict store.Verdict) error {
		answer := approval.Resolution{ID: args[0], Verdict: verdict, Reason: strings.Join(args[1:], " ")}
		return report(cmd, e, approval.ResolveMethod, answer, func(w io.Writer, a store.Approval) {
			fmt.Fprintf(w, "%s: %s\n", a.Verdict, approval.Question(a))
		})
	}
	var always bool
	approve := &cobra.Command{Use: "approve ID", Short: "Allow a call and resume its turn", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		if always {
			return resolve(cmd, args, store.AllowedAlways)
		}
		return resolve(cmd, args, store.Allowed)
	}}
	approve.Flags().BoolVar(&always, "always", false, "keep the answer")

	cmd := &cobra.Command{Use: "approvals", Short: "Answer what the assistant asks to do", Args: cobra.NoArgs, RunE: list}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List what waits for an answer", Args: cobra.NoArgs, RunE: list},
		approve,
		&cobra.Command{Use: "deny ID [REASON]", Short: "Refuse a call and resume its turn", Args: cobra.MinimumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return resolve(cmd, args, store.Denied)
		}},
		&cobra.Command{Use: "grants", Short: "List the answers that were kept", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, approval.GrantsList, rpc.None{}, showGrants)
		}},
		&cobra.Command{Use: "revoke GRANT", Short: "Forget a kept answer", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return fmt.Errorf("%q is not a grant's number; see `chela approvals grants`", args[0])
			}
			return report(cmd, e, approval.GrantsRevoke, approval.GrantRef{ID: id}, func(w io.Writer, g store.Grant) {
				fmt.Fprintln(w, "No longer allowed:", g.Action)
			})
		}},
	)
	return cmd
}

func showApprovals(w io.Writer, pending []store.Approval) {
	if len(pending) == 0 {
		fmt.Fprintln(w, "Nothing waits for your approval.")
	}
	for _, a := range pending {
		fmt.Fprintf(w, "%s, for %s, expires in %s:\n    %s\n",
			a.ID, a.User, time.Until(a.Expires).Round(time.Second), strings.ReplaceAll(approval.Question(a), "\n", "\n    "))
	}
}

func showGrants(w io.Writer, grants []store.Grant) {
	fmt.Fprintln(w, "GRANT\tAGENT\tMAY")
	for _, g := range grants {
		fmt.Fprintf(w, "%d\t%s\t%s\n", g.ID, g.Agent, textfile.Excerpt(g.Action, 200))
	}
}
