package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/turn"
)

// An accountRow is one account, as `chela channels` shows it.
type accountRow struct {
	Channel  string   `json:"channel"`
	Account  string   `json:"account"`
	Enabled  bool     `json:"enabled"`
	DMPolicy string   `json:"dmPolicy"`
	Owners   []string `json:"owners"`
	chat.Identity
	Error string `json:"error,omitzero"`
}

func (e *env) channelsCommand() *cobra.Command {
	var account string
	remove := &cobra.Command{
		Use: "remove CHANNEL", Short: "Take an account out of the config", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return e.removeChannel(args[0], account) },
	}
	remove.Flags().StringVar(&account, "account", chat.DefaultAccount, "the account's id")
	cmd := &cobra.Command{Use: "channels", Short: "Connect chat services"}
	cmd.AddCommand(e.addChannelCommand(), e.logoutChannelCommand(), remove, &cobra.Command{
		Use: "list", Short: "List the accounts in the config", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return e.listChannels(cmd.Context(), false) },
	}, &cobra.Command{
		Use: "status", Short: "Try each account's credentials and permissions", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return e.listChannels(cmd.Context(), true) },
	})
	return cmd
}

// configWith loads the config as it would be with more variables.
func configWith(vars ...string) (*config.Config, error) {
	dir, err := home.Locate()
	if err != nil {
		return nil, err
	}
	return config.Load(dir, append(os.Environ(), vars...))
}

func findChannel(name string) (channel.Service, error) {
	var names []string
	for _, s := range config.Services() {
		names = append(names, s.Name)
		if strings.EqualFold(s.Name, name) {
			return s, nil
		}
	}
	return channel.Service{}, fmt.Errorf("there is no channel %q; %s", name, suggest.Choice(name, names))
}

func ownersOf(account channel.AccountConfig) (owners []string) {
	for id, role := range account.UserRoles {
		if role == turn.Owner {
			owners = append(owners, id)
		}
	}
	slices.Sort(owners)
	return owners
}

// tryAccount connects outside the gateway, and checks what the service lets it check.
func tryAccount(ctx context.Context, c *config.Config, account channel.AccountConfig) (adapter chat.Channel, found chat.Identity, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	adapter, err = account.Try(c.Host)
	if checker, ok := chat.As[chat.Checker](adapter); ok && err == nil {
		found, err = checker.Check(ctx)
	}
	if err != nil {
		var secrets secret.Redactor
		secrets.Add(c.Secrets...)
		return nil, found, errors.New(secrets.Redact(err.Error()))
	}
	return adapter, found, nil
}

func (e *env) listChannels(ctx context.Context, try bool) (failure error) {
	c, err := configWith()
	if err != nil {
		return err
	}
	var rows []accountRow
	for _, s := range config.Services() {
		for _, account := range c.Accounts(s) {
			row := accountRow{Channel: s.Name, Account: account.ID, Enabled: account.Enabled, DMPolicy: account.DMPolicy, Owners: ownersOf(account)}
			if try && account.Enabled {
				if _, row.Identity, err = tryAccount(ctx, c, account); err != nil {
					row.Error, failure = err.Error(), errors.New("an account does not work; mend it with `chela channels add`")
				}
			}
			rows = append(rows, row)
		}
	}
	return cmp.Or(show(e, rows, showAccounts), failure)
}

func showAccounts(w io.Writer, rows []accountRow) {
	if len(rows) == 0 {
		fmt.Fprintln(w, "There are none. Add one with `chela channels add telegram`.")
		return
	}
	var notes []string
	fmt.Fprintln(w, "CHANNEL\tACCOUNT\tDMS\tOWNERS\tSTATE")
	for _, r := range rows {
		state := "on"
		switch {
		case !r.Enabled:
			state = "off"
		case r.Error != "":
			state, r.Problems = "failing", append(r.Problems, r.Error)
		case r.Name != "":
			state = "works, as " + r.Name
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", r.Channel, r.Account, r.DMPolicy, cmp.Or(strings.Join(r.Owners, ", "), "-"), state)
		for _, problem := range r.Problems {
			notes = append(notes, fmt.Sprintf("%s:%s: %s\n", r.Channel, r.Account, problem))
		}
	}
	fmt.Fprint(w, strings.Join(notes, ""))
}

func (e *env) removeChannel(name, id string) error {
	s, err := findChannel(name)
	if err != nil {
		return err
	}
	c, err := configWith()
	if err != nil {
		return err
	}
	change, err := c.RemovingAccount(s, id)
	if err != nil {
		return err
	}
	if err := config.Edit(c.Home, change); err != nil {
		return err
	}
	fmt.Fprintf(e.stdout, "%s:%s is off. Its conversations and pairings are kept, and so is any secret in %s.\n", s.Name, id, config.EnvName)
	return nil
}
