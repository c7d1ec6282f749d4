package settings

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/personal/connect"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/turn"
)

// A wantedAccount is what a model has said of an account, in whichever parameter.
type wantedAccount struct {
	login, web string
	given      connect.Provider
	feed       bool
}

func parseAccount(a args) (w wantedAccount) {
	for _, word := range strings.Fields(a.Name + " " + a.Value) {
		word = strings.Trim(word, "<>,;")
		switch scheme, _, isURL := strings.Cut(strings.ToLower(word), "://"); {
		case isURL && strings.HasPrefix(scheme, "imap"):
			w.given.IMAP = word
		case isURL && strings.HasPrefix(scheme, "smtp"):
			w.given.SMTP = word
		case isURL:
			w.web = word
		case scheme == "feed":
			w.feed = true
		case w.login == "" || connect.IsMailAddress(word):
			w.login = word
		}
	}
	return w
}

func (d *desk) planConnection(ctx context.Context, t *turn.Turn, a args) (*plan, error) {
	if d.env.DB.Shared() {
		return nil, errCluster
	}
	account, err := d.findAccount(ctx, t, parseAccount(a))
	if err != nil {
		return nil, err
	}
	// An owner's account is theirs alone, like anyone's. The terminal has no person but "owner".
	person := connection.Owner
	if t.HasOwnChat() {
		person = t.User()
	}
	configs := account.Configs(person, false)
	switch {
	case len(configs) == 0:
		return nil, errors.New("no server was found for that; ask the user for the servers, and give them as value, such as imaps://imap.example.org smtps://smtp.example.org")
	case account.FeedURL == "" && account.Password == "":
		return nil, errors.New("this provider takes no password, only a login in a browser, which `chela connect` does on Chela's machine; a published calendar can be connected here as a feed")
	case account.FeedURL == "" && configs[0].User() == "":
		return nil, errors.New("ask the user for the name with which they log in there, and give it beside the server")
	}
	p := &plan{Action: "Connect an account", Title: "the connection to " + account.ID, Secret: &wantedSecret{What: "the password of " + configs[0].User(), Advice: account.Password}}
	if account.FeedURL != "" {
		p.Secret = &wantedSecret{What: "the link to the calendar", Advice: "It is often called the secret address in iCal format."}
	} else if account.DAVNeedsOAuth {
		p.Notes = []string{"A password opens only the mail there. A calendar can be added by its link, as a feed."}
	}
	c := d.Config()
	named := connect.Named(c.Connections, account.ID, configs...)
	var changes []config.Change
	for _, id := range slices.Sorted(maps.Keys(named)) {
		one := named[id]
		if one.Kind != connection.ICS {
			one.Password = standIn
		}
		more, vars := config.ConnectionChanges(id, one, c.FreeVariable)
		changes, p.Secret.Variables = append(changes, more...), slices.AppendSeq(p.Secret.Variables, maps.Keys(vars))
		if one.Kind == connection.ICS && one.URL != standIn {
			// The model has seen this link, and the approver must too.
			changes, p.Secret = append(changes, config.SetString(one.URL, "connections", id, "url")), nil
			if err := config.CheckProposed(changes[len(changes)-1]); err != nil {
				return nil, err
			}
		}
	}
	if p.Secret != nil && account.FeedURL == "" {
		// The DNS proves nothing, so the user sees where their password would go before they type it.
		p.Secret.Advice = strings.TrimSpace(account.Password + " It goes to " + markdown.Literal(strings.Join(hostsOf(configs), ", ")) + ".")
	}
	return d.withChanges(t, p, changes...)
}

func hostsOf(configs []connection.Config) (hosts []string) {
	for _, c := range configs {
		for _, server := range []string{c.URL, c.SMTP} {
			if at, err := url.Parse(server); err == nil && at.Host != "" && !slices.Contains(hosts, at.Hostname()) {
				hosts = append(hosts, at.Hostname())
			}
		}
	}
	return hosts
}

func (d *desk) findAccount(ctx context.Context, t *turn.Turn, w wantedAccount) (connect.Account, error) {
	target := w.login
	switch {
	case w.web == "" && w.feed:
		return connect.Account{Provider: connect.Provider{ID: "calendar"}, FeedURL: standIn}, nil
	case w.web != "" && w.given.IMAP != "":
		w.given.CalDAV, w.given.CardDAV = w.web, w.web
	case w.web != "":
		target, w.given.Username = w.web, w.login
	}
	if target != w.web && !connect.IsMailAddress(target) || target == "" {
		return connect.Account{}, connect.ErrNoAddress
	}
	if w.given.IMAP == "" && !connect.IsKnown(target) {
		if err := mayLookUp(ctx, t, "Look for the servers of "+target); err != nil {
			return connect.Account{}, err
		}
	}
	account, err := connect.Finder{HTTP: d.env.HTTP, DNS: net.DefaultResolver}.Account(ctx, target, "", w.given)
	if account.FeedURL != "" {
		account.Username = ""
	}
	return account, err
}
