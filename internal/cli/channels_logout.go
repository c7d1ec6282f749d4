package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/accounts"
)

func (e *env) logoutChannelCommand() *cobra.Command {
	var p accounts.LogoutParams
	cmd := &cobra.Command{
		Use: "logout CHANNEL", Short: "Unlink WhatsApp from its phone, and delete the keys", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.Channel = args[0]
			return report(cmd, e, accounts.LogoutMethod, p, func(w io.Writer, done accounts.LoggedOut) {
				switch {
				case !done.Cleared:
					fmt.Fprintf(w, "%s:%s is not linked on this machine.\n", done.Channel, done.Account)
				case done.LoggedOut:
					fmt.Fprintf(w, "%s:%s is unlinked.\n", done.Channel, done.Account)
				default:
					fmt.Fprintln(w, "The keys are deleted, but the service could not be told. Remove the device in the app on the phone.")
				}
			})
		},
	}
	cmd.Flags().StringVar(&p.Account, "account", chat.DefaultAccount, "the account's id")
	return cmd
}
