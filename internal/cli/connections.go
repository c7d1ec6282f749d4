package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/personal/connect"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/store"
)

func (e *env) connectCommand() *cobra.Command {
	var s connectionSetup
	var renew, remove string
	cmd := &cobra.Command{
		Use: "connect [ADDRESS | URL]", Short: "Connect a person's own mail, calendar and contacts, or list and try the connections", Args: cobra.MaximumNArgs(1),
		Example: "  chela connect me@fastmail.com\n  chela connect https://cloud.example.org --person telegram:123456789\n  chela connect webcal://example.org/school.ics",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s.config, err = configWith(); err != nil {
				return err
			}
			s.console, s.out = e.newConsole(), e.stdout
			switch {
			case len(args) > 0 && renew+remove != "":
				return errors.New("--renew and --remove take a connection's id, and no address")
			case renew != "":
				return s.renew(cmd.Context(), renew)
			case remove != "":
				return s.remove(remove)
			case len(args) == 0:
				return s.list(cmd.Context())
			}
			if err := e.checkPerson(cmd, s.config, s.person); err != nil {
				return err
			}
			return s.add(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.person, "person", connection.Owner, "whose it is: a user such as telegram:123456789, or a name in session.identityLinks")
	flags.StringVar(&s.id, "id", "", "how the connections' ids begin (default: the provider's name)")
	flags.StringVar(&s.name, "name", "", "the name that sent mail is from")
	flags.StringVar(&s.given.Username, "username", "", "the name to log in with (default: the address)")
	flags.StringVar(&s.given.IMAP, "imap", "", "the IMAP server, such as imaps://imap.example.org; giving any server skips the search")
	flags.StringVar(&s.given.SMTP, "smtp", "", "the SMTP server, such as smtps://smtp.example.org")
	flags.StringVar(&s.given.CalDAV, "caldav", "", "the server of the calendars")
	flags.StringVar(&s.given.CardDAV, "carddav", "", "the server of the contacts")
	flags.StringSliceVar(&s.only, "only", nil, "connect just these: mail, calendar, contacts")
	flags.BoolVar(&s.oauth, "oauth", false, "log in through an OAuth client of your own, not with a password")
	flags.StringVar(&renew, "renew", "", "log in again to the connection with this id")
	flags.StringVar(&remove, "remove", "", "remove the connection with this id, and its secrets")
	cmd.MarkFlagsMutuallyExclusive("renew", "remove")
	return cmd
}

// checkPerson refuses a user whom their chat service does not let in, since a mistyped id is a stranger's.
func (e *env) checkPerson(cmd *cobra.Command, c *config.Config, person string) error {
	name, id, isUser := strings.Cut(person, ":")
	if _, linked := c.Session.IdentityLinks[person]; linked || person == connection.Owner {
		return nil
	} else if !isUser {
		return errors.New("--person takes a user such as telegram:123456789, which `chela pairing list` shows, or a name in session.identityLinks")
	}
	services := config.Services()
	i := slices.IndexFunc(services, func(s channel.Service) bool { return s.Name == name })
	if i < 0 {
		return nil // The users of the API and of plugins' channels are not listed here.
	}
	for _, account := range c.Accounts(services[i]) {
		listed := slices.Concat(account.AllowFrom, slices.Collect(maps.Keys(account.UserRoles)))
		if slices.ContainsFunc(listed, func(entry string) bool { return entry == "*" || entry == id || strings.HasSuffix(entry, ":"+id) }) {
			return nil
		}
	}
	paired, err := call(cmd, e, accounts.PairingList, accounts.PairingFilter{Channel: name})
	if err != nil || slices.ContainsFunc(paired, func(p store.Pairing) bool { return p.Sender == id && p.Role != "" }) {
		return err
	}
	return fmt.Errorf("%s has not been let in; check the id with `chela pairing list` or in channels.%s.allowFrom, or let them in first", printable(person), name)
}

// tryConnection logs in, and says what is there.
func tryConnection(ctx context.Context, id string, c connection.Config) (string, error) {
	found, err := connect.Try(ctx, connection.Try(id, c, &http.Client{Transport: http.DefaultTransport}, new(net.Dialer).DialContext))
	if err != nil {
		var secrets secret.Redactor
		secrets.Add(slices.Collect(maps.Values(c.Secrets()))...)
		return "", errors.New(printable(secrets.Redact(err.Error())))
	}
	return printable(found), nil
}

func (s *connectionSetup) list(ctx context.Context) (failure error) {
	if len(s.config.Connections) == 0 {
		fmt.Fprintln(s.out, "There is no connection. Add one with `chela connect ADDRESS`.")
	}
	for _, id := range slices.Sorted(maps.Keys(s.config.Connections)) {
		c := s.config.Connections[id]
		found, err := tryConnection(ctx, id, c)
		if err != nil {
			found, failure = "does not work: "+err.Error(), errors.New("a connection does not work; `chela connect --renew ID` logs in again")
		}
		fmt.Fprintf(s.out, "%s (%s, of %s): %s\n", id, c.Kind, c.Person, found)
	}
	return failure
}

func (s *connectionSetup) existing(id string) (connection.Config, error) {
	c, ok := s.config.Connections[id]
	if !ok {
		return c, fmt.Errorf("there is no connection %q; %s", id, suggest.Choice(id, slices.Sorted(maps.Keys(s.config.Connections))))
	}
	return c, nil
}

func (s *connectionSetup) remove(id string) error {
	c, err := s.existing(id)
	if err == nil {
		err = config.Edit(s.config.Home, config.Change{Path: []string{"connections", id}})
	}
	for key := range c.Secrets() {
		// A secret that was given again in a chat has a number in its name, and an undo may have kept earlier ones.
		usual := connection.SecretVariable(id, key)
		for name, value := range s.config.Vars {
			if err == nil && value != "" && config.IsVariantOf(name, usual) && !s.usedElsewhere(name, id) {
				err = config.SetVar(s.config.Home, name, "")
			}
		}
	}
	if err == nil {
		fmt.Fprintf(s.out, "Removed %s. Its login still works until you revoke it at the provider.\n", id)
	}
	return err
}

// usedElsewhere reports whether the config names a variable outside one connection.
func (s *connectionSetup) usedElsewhere(variable, id string) bool {
	return slices.ContainsFunc(s.config.References, func(r config.Reference) bool {
		return strings.Contains(r.Text, "${"+variable+"}") && !strings.HasPrefix(r.Path, "connections."+id+".")
	})
}
