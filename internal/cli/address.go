package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/gateway/address"
	"github.com/chela-agent/chela/internal/rpc"
)

type addressFlags struct{ acme, force, off bool }

func (e *env) addressCommand() *cobra.Command {
	var f addressFlags
	cmd := &cobra.Command{
		Use: "address [URL]", Short: "Show how phones can reach the gateway over HTTPS, or check and set its address", Args: cobra.MaximumNArgs(1),
		Example: "  chela address\n  chela address https://box.tail1234.ts.net\n  chela address chela.example.org --acme",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 && (f.acme || f.force), len(args) > 0 && f.off:
				return errors.New("--acme and --force take an address, and --off takes none")
			case len(args) == 0 && !f.off:
				return e.showAddress(cmd)
			}
			return e.setAddress(cmd, strings.Join(args, ""), f)
		},
	}
	cmd.Flags().BoolVar(&f.acme, "acme", false, "get a certificate from Let's Encrypt, and accept its terms")
	cmd.Flags().BoolVar(&f.force, "force", false, "keep the address even if this machine cannot reach it")
	cmd.Flags().BoolVar(&f.off, "off", false, "remove the address")
	return cmd
}

func (e *env) showAddress(cmd *cobra.Command) error {
	r, err := call(cmd, e, address.CheckMethod, address.CheckParams{})
	if err == nil {
		err = show(e, r, showAddressReport)
	}
	if err == nil && r.Problem != "" {
		return fmt.Errorf("%s does not work: %s", r.Origin, r.Problem)
	}
	return err
}

func showAddressReport(w io.Writer, r address.Report) {
	if r.Origin == "" {
		fmt.Fprintf(w, "The gateway has no public address.\n\n%s\n\nThen run `chela address https://…`, with --acme for the third way.\n", r.Guide)
	} else if r.Problem == "" {
		fmt.Fprintf(w, "%s leads to this gateway. Send /dashboard in your chat for a link.\n", r.Origin)
	}
}

// setAddress tries the address with the config that has it, and takes it out again if that fails.
func (e *env) setAddress(cmd *cobra.Command, given string, f addressFlags) error {
	c, err := configWith()
	if err != nil {
		return err
	}
	changes, err := c.AddressChanges(given, f.acme)
	if err != nil {
		return err
	}
	edits, err := c.Plan(changes...)
	if err == nil {
		_, err = c.Try(edits, nil)
	}
	if err != nil {
		return err
	}
	client, done, err := e.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer done()
	enact := func(edits config.Edits) error {
		if err := c.Enact(edits, nil); err != nil {
			return err
		}
		_, err := config.ReloadMethod.Call(context.WithoutCancel(cmd.Context()), client, rpc.None{})
		return err
	}
	var r address.Report
	if err = enact(edits); err == nil {
		r, err = address.CheckMethod.Call(cmd.Context(), client, address.CheckParams{})
	}
	switch {
	case err != nil:
		return errors.Join(err, enact(edits.Reversed()))
	case r.Problem != "" && !f.force:
		return errors.Join(fmt.Errorf("%s was not kept: %s. If it works from other machines, add --force", r.Origin, r.Problem), enact(edits.Reversed()))
	case r.Problem != "":
		fmt.Fprintf(e.stderr, "%s is saved, although %s.\n", r.Origin, printable(r.Problem))
	}
	return show(e, r, showAddressReport)
}
