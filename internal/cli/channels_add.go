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
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/turn"
)

const pairingWait = 5 * time.Minute

// An accountSetup is an account that is being added or mended. Nothing is saved before its
// credentials have worked.
type accountSetup struct {
	channel.Service
	console          *console
	id, token, owner string
	values           map[string]string // by key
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
	_, known := before.Account(a.Service, a.id)
	if err := a.ask(ctx, before); err != nil {
		return err
	}
	a.values["enabled"] = "true"
	if err := a.followGuide(ctx); err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	c, err := a.config()
	if err != nil {
		return err
	}
	account, _ := c.Account(a.Service, a.id)
	adapter, found, err := tryAccount(ctx, c, account)
	if err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	for _, line := range append([]string{"Connected, as " + cmp.Or(found.Name, a.Name) + "."}, found.Problems...) {
		fmt.Fprintln(a.console, printable(line))
	}
	if a.owner == "" && len(ownersOf(account)) == 0 {
		a.findOwner(ctx, adapter, known)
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

// config returns the config as it would be with the values so far.
func (a *accountSetup) config() (*config.Config, error) {
	var vars []string
	for key, value := range a.values {
		vars = append(vars, "CHELA__"+strings.Join(a.path(key), "__")+"="+value)
	}
	return configWith(vars...)
}

// ask fills in the fields that neither the flags nor the config give.
func (a *accountSetup) ask(ctx context.Context, c *config.Config) error {
	if i := slices.IndexFunc(a.Fields, func(f channel.Field) bool { return f.Var != "" }); i >= 0 && a.token != "" {
		a.values[a.Fields[i].Key] = strings.TrimSpace(a.token)
	}
	intro := sync.OnceFunc(func() { fmt.Fprintln(a.console, a.Intro) })
	for _, f := range a.Fields {
		if f.Var != "" {
			a.values[f.Key] = cmp.Or(a.values[f.Key], c.Vars.Get(a.variable(f)))
		}
		if a.values[f.Key] != "" {
			continue
		}
		delete(a.values, f.Key)
		if f.Optional || c.IsSet(strings.Join(a.path(f.Key), ".")) {
			continue
		}
		if f.Unless != "" && (a.values[f.Unless] != "" || c.IsSet(strings.Join(a.path(f.Unless), "."))) {
			continue
		}
		intro()
		answer, err := a.console.Ask(ctx, f.Question+": ", f.Var != "")
		a.values[f.Key] = answer
		if answer == "" && (err == nil || errors.Is(err, io.EOF)) {
			return fmt.Errorf("%s is needed; type it when asked, or give --set %[1]s=VALUE", f.Key)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *accountSetup) variable(f channel.Field) string {
	if a.id == chat.DefaultAccount {
		return f.Var
	}
	return strings.ToUpper(strings.ReplaceAll(a.id, "-", "_")) + "_" + f.Var
}

// findOwner waits for a message with a code, and may get none. It does not listen for an account that a gateway may be serving.
func (a *accountSetup) findOwner(ctx context.Context, adapter chat.Channel, known bool) {
	var err error
	a.owner, err = a.console.Ask(ctx, "Your "+a.OwnerID+" (Enter pairs by a code instead): ", false)
	if a.owner != "" || err != nil || known {
		return
	}
	code := shortcode.New()
	fmt.Fprintf(a.console, "Send the bot %s in a direct message. Ctrl-C skips this.\n", code)
	ctx, stop := interruptible(ctx)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, pairingWait)
	defer cancel()
	var once sync.Once
	// If listening fails, the owner can still pair through the gateway.
	_ = adapter.Listen(ctx, func(_ context.Context, m chat.Message) error {
		if !m.Group && !m.Bot && !m.Forwarded && slices.Contains(strings.Fields(strings.ToUpper(m.Text)), code) {
			once.Do(func() {
				a.owner = m.Sender.ID
				fmt.Fprintf(a.console, "%s (%s) is the owner.\n", printable(m.Sender.Name), printable(a.owner))
				// The delay lets the adapter confirm the message to the service.
				time.AfterFunc(time.Second, cancel)
			})
		}
		return nil
	})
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
