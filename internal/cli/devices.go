package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) devicesCommand() *cobra.Command {
	var scopes []string
	approve := &cobra.Command{
		Use: "approve CODE", Short: "Pair a device, which then acts as you within its scopes", Args: cobra.ExactArgs(1),
		Example: "  chela devices approve K7QX2M9P --scope read",
		RunE: func(cmd *cobra.Command, args []string) error {
			p := device.Decision{Code: args[0]}
			for _, scope := range scopes {
				p.Scopes = append(p.Scopes, "operator."+strings.TrimPrefix(scope, "operator."))
			}
			return report(cmd, e, device.ApproveMethod, p, func(w io.Writer, a device.Answer) {
				if len(a.Device.Scopes) == 0 {
					fmt.Fprintf(w, "%s is paired as a node.\n", a.Device.Name)
					return
				}
				fmt.Fprintf(w, "%s is paired, with %s. It gets its token when it next connects.\n", a.Device.Name, scopeNames(a.Device.Scopes))
			})
		},
	}
	approve.Flags().StringSliceVar(&scopes, "scope", nil, "grant only these: read, write, approvals, pairing, admin (default: all that it asks for)")
	change := func(use, short string, method rpc.Method[device.Ref, device.Change]) *cobra.Command {
		return &cobra.Command{Use: use + " ID", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, method, device.Ref{ID: args[0]}, func(w io.Writer, c device.Change) {
				if c.Token == "" {
					fmt.Fprintf(w, "%.12s is locked out.\n", c.ID)
				} else {
					fmt.Fprintln(w, c.Token)
				}
			})
		}}
	}
	cmd := &cobra.Command{Use: "devices", Short: "Decide which of your apps and browsers may connect"}
	cmd.AddCommand(approve,
		&cobra.Command{Use: "list", Short: "List paired devices and those that wait", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, device.ListMethod, rpc.None{}, showDevices)
		}},
		&cobra.Command{Use: "reject CODE", Short: "Turn a waiting device away", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, device.RejectMethod, device.Decision{Code: args[0]}, func(w io.Writer, a device.Answer) {
				fmt.Fprintf(w, "Rejected %s.\n", a.Device.Name)
			})
		}},
		change("rotate", "Replace a device's token, and print the new one", device.RotateMethod),
		change("revoke", "Lock a device out and keep its record", device.RevokeMethod),
		change("remove", "Lock a device out and forget it", device.RemoveMethod),
	)
	return cmd
}

func scopeNames(scopes []string) string {
	return strings.ReplaceAll(strings.Join(scopes, ","), "operator.", "")
}

func showDevices(w io.Writer, list device.List) {
	if len(list.Pending)+len(list.Paired) == 0 {
		fmt.Fprintln(w, "No device is paired or waiting. One that connects without a token appears here.")
		return
	}
	fmt.Fprintln(w, "ID\tNAME\tFROM\tSCOPES\tSTATE")
	for _, d := range list.Pending {
		fmt.Fprintf(w, "%.12s\t%s\t%s\t%s\twaiting with code %s\n", d.ID, d.Name, d.RemoteIP, cmp.Or(scopeNames(d.Scopes), d.Role), d.Code)
	}
	for _, d := range list.Paired {
		state := "paired"
		if d.Revoked {
			state = "revoked"
		} else if d.LastSeen > 0 {
			state = "connected " + ago(time.UnixMilli(d.LastSeen))
		}
		fmt.Fprintf(w, "%.12s\t%s\t%s\t%s\t%s\n", d.ID, d.Name, d.RemoteIP, cmp.Or(scopeNames(d.Scopes), d.Role), state)
	}
}
