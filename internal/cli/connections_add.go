package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/personal/connect"
	"github.com/chela-agent/chela/internal/personal/connection"
)

// A connectionSetup is `chela connect` at work. Nothing is saved before its login has worked.
type connectionSetup struct {
	config           *config.Config
	console          *console
	out              io.Writer
	person, id, name string
	given            connect.Provider
	only             []string
	oauth            bool
}

func (s *connectionSetup) add(ctx context.Context, target string) error {
	if i := slices.IndexFunc(s.only, func(name string) bool { return name != "mail" && name != "calendar" && name != "contacts" }); i >= 0 {
		return fmt.Errorf("--only takes mail, calendar and contacts, not %q", s.only[i])
	}
	account, err := s.find(ctx, strings.TrimSpace(target))
	if err != nil {
		return err
	}
	configs, err := s.choose(account)
	if err != nil {
		return err
	}
	if account.Feed != "" && (account.CalDAV == "" || account.DAVNeedsOAuth && !s.oauth) {
		defer fmt.Fprintln(s.console, account.Feed)
	}
	if account.FeedURL == "" || account.Username != "" {
		if err := s.logIn(ctx, account.Provider, &configs[0]); err != nil {
			return err
		}
	}
	for i, login := 1, configs[0]; i < len(configs); i++ {
		configs[i].Username, configs[i].Password, configs[i].OAuth = login.Username, login.Password, login.OAuth
	}
	return s.tryAndSave(ctx, connect.Named(s.config.Connections, cmp.Or(s.id, account.ID), configs...))
}

func (s *connectionSetup) find(ctx context.Context, target string) (connect.Account, error) {
	switch servers := s.given.IMAP + s.given.CalDAV + s.given.CardDAV; {
	case !connect.IsMailAddress(target) && servers+s.given.SMTP != "":
		return connect.Account{}, fmt.Errorf("%q is not a mail address, which --imap, --smtp, --caldav and --carddav need; write it like me@example.org", target)
	case connect.IsMailAddress(target) && servers == "":
		fmt.Fprintln(s.console, "Looking for the servers…")
	}
	account, err := connect.Finder{HTTP: http.DefaultClient, DNS: net.DefaultResolver}.Account(ctx, target, s.name, s.given)
	if err != nil {
		return account, fmt.Errorf("%w; for an IMAP server, give the mail address and --imap", err)
	}
	return account, nil
}

// choose returns the connections that are wanted of an account, and shows their servers.
func (s *connectionSetup) choose(account connect.Account) ([]connection.Config, error) {
	if account.FeedURL != "" {
		return account.Configs(s.person, false), nil
	}
	s.oauth = s.oauth || account.Password == ""
	if s.oauth && account.OAuth == nil {
		return nil, errors.New("--oauth is for Google and Microsoft; here, use a password")
	}
	configs := slices.DeleteFunc(account.Configs(s.person, s.oauth), func(c connection.Config) bool {
		return s.only != nil && !slices.Contains(s.only, connect.Services[c.Kind])
	})
	if len(configs) == 0 {
		return nil, errors.New("no server was found for that; name them with --imap and --smtp, --caldav or --carddav, as the provider's help gives them")
	}
	// The DNS proves nothing, so the user sees where their password would go before they type it.
	for _, c := range configs {
		fmt.Fprintf(s.console, "For %s: %s\n", connect.Services[c.Kind], printable(c.URL))
		if c.Kind == connection.IMAP {
			fmt.Fprintf(s.console, "For sending: %s\n", printable(cmp.Or(c.SMTP, "none was found; give --smtp to send mail")))
		}
	}
	return configs, nil
}

func (s *connectionSetup) ask(ctx context.Context, what string, hidden bool) (string, error) {
	answer, err := s.console.Ask(ctx, what+": ", hidden)
	if answer == "" && (err == nil || errors.Is(err, io.EOF)) {
		return "", fmt.Errorf("nothing was saved: %q got no answer; type it when asked, or pipe it in as a line", what)
	}
	return answer, err
}

// logIn fills in a password, or an OAuth client with its token.
func (s *connectionSetup) logIn(ctx context.Context, p connect.Provider, c *connection.Config) (err error) {
	if c.User() == "" {
		if c.Username, err = s.ask(ctx, "User name", false); err != nil {
			return err
		}
	}
	var typed string
	if !s.oauth {
		fmt.Fprintln(s.console, p.Password)
		typed, err = s.ask(ctx, "Password of "+printable(c.User()), true)
		c.Password = setting.Secret(typed)
		return err
	}
	if c.OAuth.ClientID == "" {
		fmt.Fprintln(s.console, p.OAuth.Register)
		c.OAuth.ClientID, err = s.ask(ctx, "Client id", false)
		if err == nil && p.OAuth.HasSecret {
			typed, err = s.ask(ctx, "Client secret", true)
		}
		if err != nil {
			return err
		}
		c.OAuth.TokenURL, c.OAuth.ClientSecret = p.OAuth.TokenURL, setting.Secret(typed)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("nobody answered within ten minutes"))
	defer cancel()
	typed, err = connect.Authorization{
		OAuth: p.OAuth, ClientID: c.OAuth.ClientID, ClientSecret: string(c.OAuth.ClientSecret), Address: c.User(), HTTP: http.DefaultClient,
		Pasted: pastedLines(), Show: func(address string) { showLogin(s.console, address) },
	}.Run(ctx)
	c.OAuth.RefreshToken = setting.Secret(typed)
	return err
}

// pastedLines brings the lines of standard input that are not empty.
func pastedLines() <-chan string {
	pasted := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if strings.TrimSpace(lines.Text()) != "" {
				pasted <- lines.Text()
			}
		}
	}()
	return pasted
}

func showLogin(w io.Writer, address string) {
	fmt.Fprintf(w, "Open this address in a browser:\n\n%s\n\nIf the browser is on another machine, it ends on a page that does not load. Paste that page's address here.\n", printable(address))
}

// renew logs in again, also to the other connections that had the same login.
func (s *connectionSetup) renew(ctx context.Context, id string) error {
	old, err := s.existing(id)
	if err != nil {
		return err
	}
	fresh, p := old, connect.Provider{Password: "Give the new password.", OAuth: connect.OAuthAt(old.OAuth.TokenURL)}
	s.oauth = old.OAuth.ClientID != ""
	switch {
	case !old.HasLogin():
		if fresh.URL, err = s.ask(ctx, "The feed's new address", false); err != nil {
			return err
		}
		return s.tryAndSave(ctx, connection.Configs{id: fresh})
	case s.oauth && p.OAuth == nil:
		return fmt.Errorf("a login can be started only at Google and Microsoft; get a new refresh token from the provider, and set connections.%s.oauth.refreshToken", id)
	}
	if err := s.logIn(ctx, p, &fresh); err != nil {
		return err
	}
	renewed := connection.Configs{}
	for id, c := range s.config.Connections {
		if c.User() == old.User() && c.Password == old.Password && c.OAuth.ClientID == old.OAuth.ClientID && c.Person == old.Person && (c.URL == old.URL || c.Address != "" && c.Address == old.Address) {
			c.Password, c.OAuth.RefreshToken = fresh.Password, fresh.OAuth.RefreshToken
			renewed[id] = c
		}
	}
	return s.tryAndSave(ctx, renewed)
}

// tryAndSave keeps the connections that work. It fails if any does not.
func (s *connectionSetup) tryAndSave(ctx context.Context, configs connection.Configs) error {
	var failures []error
	for _, id := range slices.Sorted(maps.Keys(configs)) {
		c, found := configs[id], ""
		err := c.Validate()
		if err == nil {
			found, err = tryConnection(ctx, id, c)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", connect.Services[c.Kind], err))
			continue
		}
		if err := saveConnection(s.config.Home, id, c); err != nil {
			return err
		}
		fmt.Fprintf(s.out, "Saved %s: %s\n", id, found)
		s.tellOfOthers(c)
	}
	if len(failures) == len(configs) {
		return fmt.Errorf("nothing was saved:\n%w", errors.Join(failures...))
	}
	if len(failures) > 0 {
		return fmt.Errorf("the rest is not connected:\n%w", errors.Join(failures...))
	}
	return nil
}

// tellOfOthers names the other people who have a connection's account, since that may be a mistake.
func (s *connectionSetup) tellOfOthers(c connection.Config) {
	for _, id := range slices.Sorted(maps.Keys(s.config.Connections)) {
		if old := s.config.Connections[id]; old.Person != c.Person && old.Kind == c.Kind && old.URL == c.URL && old.User() == c.User() {
			fmt.Fprintf(s.out, "%s also has this account. If that is a mistake, run `chela connect --remove %s`.\n", printable(old.Person), id)
		}
	}
}

func saveConnection(home, id string, c connection.Config) error {
	changes, vars := config.ConnectionChanges(id, c, func(usual string) string { return usual })
	// The variables come first, so that the config never names one that is unset.
	for name, value := range vars {
		if err := config.SetVar(home, name, value); err != nil {
			return err
		}
	}
	return config.Edit(home, changes...)
}
