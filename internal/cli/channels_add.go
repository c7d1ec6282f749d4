package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/turn"
)

// An accountSetup is an account that is being added or mended. Nothing is saved before its
// credentials have worked.
type accountSetup struct {
	channel.Service
	console          *console
	id, token, owner string
	values           map[string]string // by key
	// known says that the config has the account already.
	known bool
	// typed are the fields that were asked for.
	typed []channel.Field
}

func (e *env) addChannelCommand() *cobra.Command {
	var a accountSetup
	var set []string
	cmd := &cobra.Command{
		Use: "add CHANNEL", Short: "Check an account's credentials, save them, and pair its owner", Args: cobra.ExactArgs(1),
		Example: "  chela channels add telegram\n  chela channels add telegram --account work --owner 123456789",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if a.Service, err = findChannel(args[0]); err != nil {
				return err
			}
			a.console, a.values = e.newConsole(), map[string]string{}
			for _, pair := range set {
				key, value, ok := strings.Cut(pair, "=")
				a.values[key] = value
				if !ok {
					return fmt.Errorf("--set takes KEY=VALUE, not %q", pair)
				}
			}
			if err := config.CheckAccountID(a.id); err != nil {
				return err
			}
			return a.run(cmd.Context(), e.stdout)
		},
	}
	cmd.Flags().StringVar(&a.id, "account", chat.DefaultAccount, "the account's id, for a second bot on one service")
	cmd.Flags().StringVar(&a.token, "token", "", "the token or password (default: ask, unless the config has one)")
	cmd.Flags().StringVar(&a.owner, "owner", "", "the owner's id on the service (default: ask)")
	cmd.Flags().StringArrayVar(&set, "set", nil, "another key of the account, as KEY=VALUE")
	return cmd
}

func (a *accountSetup) path(key string) []string {
	return config.AccountPath(a.Name, a.id, strings.Split(key, ".")...)
}

func (a *accountSetup) run(ctx context.Context, out io.Writer) error {
	before, err := configWith()
	if err != nil {
		return err
	}
	_, a.known = before.Account(a.Service, a.id)
	if err := a.ask(ctx, before); err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	adapter, found, err := a.connectOrAskAgain(ctx)
	if err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	c, err := a.config()
	if err != nil {
		return err
	}
	account, _ := c.Account(a.Service, a.id)
	for _, line := range append([]string{"Connected, as " + cmp.Or(found.Name, a.Name) + "."}, found.Problems...) {
		fmt.Fprintln(a.console, printable(line))
	}
	if a.owner != "" {
		a.owner, err = a.findUser(ctx, adapter, a.owner)
	} else if len(ownersOf(account)) == 0 {
		err = a.askForOwner(ctx, adapter)
	}
	if err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	if err := a.save(c, account); err != nil {
		return err
	}
	fmt.Fprintf(out, "Saved %s:%s.\n", a.Name, a.id)
	if a.owner == "" && len(ownersOf(account)) == 0 {
		fmt.Fprintf(out, "To become its owner, start Chela, write to the bot, and approve the code that it sends you:\n  chela pairing approve %s CODE --role owner\n", a.Name)
	}
	return nil
}

// connect takes the service's further steps, and tries the account.
func (a *accountSetup) connect(ctx context.Context) (chat.Channel, chat.Identity, error) {
	if err := a.followGuide(ctx); err != nil {
		return nil, chat.Identity{}, err
	}
	c, err := a.config()
	if err != nil {
		return nil, chat.Identity{}, err
	}
	account, _ := c.Account(a.Service, a.id)
	return tryAccount(ctx, c, account)
}

// config returns the config as it would be with the values so far.
func (a *accountSetup) config() (*config.Config, error) {
	var vars, origins []string
	for key, value := range a.values {
		name := "CHELA__" + strings.Join(a.path(key), "__")
		vars, origins = append(vars, name+"="+value), append(origins, name+": ", "")
	}
	c, err := configWith(vars...)
	if err != nil {
		// The person has set none of these variables.
		return nil, errors.New(strings.NewReplacer(origins...).Replace(err.Error()))
	}
	return c, nil
}

func (a *accountSetup) variable(f channel.Field) string {
	if a.id == chat.DefaultAccount {
		return f.Var
	}
	return strings.ToUpper(strings.ReplaceAll(a.id, "-", "_")) + "_" + f.Var
}

func (a *accountSetup) save(c *config.Config, account channel.AccountConfig) error {
	var changes []config.Change
	for _, key := range slices.Sorted(maps.Keys(a.values)) {
		change := config.SetString(a.values[key], a.path(key)...)
		if i := slices.IndexFunc(a.Fields, func(f channel.Field) bool { return f.Key == key && f.Var != "" }); i >= 0 {
			// The variable comes first, so that the config never names one that is unset.
			if err := config.SetVar(c.Home, a.variable(a.Fields[i]), a.values[key]); err != nil {
				return err
			}
			change = config.SetString("${"+a.variable(a.Fields[i])+"}", change.Path...)
		} else if value := a.values[key]; value == "true" || value == "false" || strings.HasPrefix(value, "[") || strings.HasPrefix(value, "{") {
			change.Literal = value
		}
		changes = append(changes, change)
	}
	if !account.Enabled {
		// `channels remove` only turns a default account off if there are other accounts.
		changes = append(changes, config.Change{Path: []string{"channels", a.Name, "accounts", a.id, "enabled"}, Literal: "true"})
	}
	if a.owner != "" {
		changes = append(changes, config.SetString(string(turn.Owner), config.AccountPath(a.Name, a.id, "userRoles", a.owner)...))
	}
	return config.Edit(c.Home, changes...)
}
