package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (e *env) pairingCommand() *cobra.Command {
	var role string
	named := func(args []string) accounts.PairingParams {
		last := len(args) - 1
		return accounts.PairingParams{Channel: strings.Join(args[:last], ""), Code: args[last], Role: turn.Role(role)}
	}
	list := &cobra.Command{
		Use:   "list [CHANNEL]",
		Short: "List paired senders and those who wait",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, accounts.PairingList, accounts.PairingFilter{Channel: strings.Join(args, "")}, showPairings)
		},
	}
	approve := &cobra.Command{
		Use:     "approve [CHANNEL] CODE",
		Short:   "Let a sender in",
		Example: "  chela pairing approve telegram K7QX2M9P --role owner",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, accounts.PairingApprove, named(args), func(w io.Writer, p store.Pairing) {
				fmt.Fprintf(w, "%s (%s %s) is in, as %s.\n", cmp.Or(p.Name, "The sender"), p.Channel, p.Sender, p.Role)
			})
		},
	}
	approve.Flags().StringVar(&role, "role", "", "the sender's role (default: member)")
	revoke := &cobra.Command{
		Use:   "revoke [CHANNEL] CODE|SENDER",
		Short: "Shut a paired sender out again",
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, accounts.PairingRevoke, named(args), func(w io.Writer, p store.Pairing) {
				fmt.Fprintf(w, "%s (%s %s) is no longer paired.\n", p.Name, p.Channel, p.Sender)
			})
		},
	}
	cmd := &cobra.Command{Use: "pairing", Short: "Decide who may write to your bots"}
	cmd.AddCommand(list, approve, revoke)
	return cmd
}

func showPairings(w io.Writer, pairings []store.Pairing) {
	if len(pairings) == 0 {
		fmt.Fprintln(w, "Nobody is paired or waiting. A stranger who writes to your bot appears here.")
		return
	}
	fmt.Fprintln(w, "CHANNEL\tCODE\tSENDER\tNAME\tROLE")
	for _, p := range pairings {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", p.Channel, p.Code, p.Sender, p.Name, cmp.Or(p.Role, "(waiting)"))
	}
}
