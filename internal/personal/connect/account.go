package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/personal/connection"
)

// Services names each kind for people, and in ids.
var Services = map[connection.Kind]string{connection.IMAP: "mail", connection.CalDAV: "calendar", connection.CardDAV: "contacts", connection.ICS: "feed"}

// An Account is what was found for a mail address or a web address.
type Account struct {
	Provider
	// Address is the mail address, with its person's name if that is known.
	Address string
	// FeedURL is set for a calendar that can only be read.
	FeedURL string
}

// ErrNoAddress refuses a target that is neither kind of address.
var ErrNoAddress = errors.New("give a mail address, or the web address of a server or a calendar, without a login in it")

// IsMailAddress reports whether a target is a mail address, and not a web address.
func IsMailAddress(target string) bool {
	_, err := mail.ParseAddress(target)
	return err == nil && !strings.Contains(target, "://")
}

// Account finds the servers of a target. Those that are given take the place of a search, and
// name is whom mail is from.
func (f Finder) Account(ctx context.Context, target, name string, given Provider) (a Account, err error) {
	if IsMailAddress(target) {
		address, _ := mail.ParseAddress(target)
		address.Name, a.Address = cmp.Or(name, address.Name), address.Address
		if address.Name != "" {
			a.Address = fmt.Sprintf("%q <%s>", address.Name, address.Address)
		}
		if given.IMAP+given.CalDAV+given.CardDAV != "" {
			a.Provider, a.Password = given, usualPassword
			a.ID, _, _ = strings.Cut(address.Address[strings.LastIndexByte(address.Address, '@')+1:], ".")
			return a, nil
		}
		a.Provider = f.ByAddress(ctx, address.Address)
		a.SMTP, a.Username = cmp.Or(given.SMTP, a.SMTP), cmp.Or(given.Username, a.Username)
		return a, nil
	}
	if !strings.Contains(target, "://") {
		target = "https://" + target
	}
	at, err := url.Parse(strings.Replace(target, "webcal://", "https://", 1))
	if err != nil || at.Hostname() == "" || at.User != nil || at.Scheme != "https" && at.Scheme != "http" {
		return a, ErrNoAddress
	}
	p, isFeed := f.ByURL(ctx, at)
	a.Provider, a.Username = p, given.Username
	if isFeed || strings.HasPrefix(target, "webcal:") {
		a.FeedURL = at.String()
	}
	return a, nil
}

// Configs returns a person's connections to the account's servers, still without a login.
func (a Account) Configs(person string, oauth bool) (configs []connection.Config) {
	base := connection.Config{Person: person, Address: a.Address, Username: a.Username}
	servers := map[connection.Kind]string{connection.IMAP: a.IMAP, connection.CalDAV: a.CalDAV, connection.CardDAV: a.CardDAV}
	if a.FeedURL != "" {
		servers = map[connection.Kind]string{connection.ICS: a.FeedURL}
	} else if a.DAVNeedsOAuth && !oauth {
		servers = map[connection.Kind]string{connection.IMAP: a.IMAP}
	}
	for _, kind := range slices.Sorted(maps.Keys(servers)) {
		c := base
		c.Kind, c.URL = kind, servers[kind]
		if kind == connection.IMAP {
			c.SMTP = a.SMTP
		}
		if c.URL != "" {
			configs = append(configs, c)
		}
	}
	return configs
}

// Named gives connections ids that begin with a word. An account that is connected again keeps those that it has.
func Named(existing connection.Configs, word string, configs ...connection.Config) connection.Configs {
	named := connection.Configs{}
	for _, c := range configs {
		first := strings.ToLower(word) + "-" + Services[c.Kind]
		id := first
		for n := 2; isTaken(existing, id, c); n++ {
			id = fmt.Sprint(first, "-", n)
		}
		named[id] = c
	}
	return named
}

// isTaken also counts an id whose secrets would have the same names.
func isTaken(existing connection.Configs, id string, c connection.Config) bool {
	for other, old := range existing {
		same := other == id && old.Kind == c.Kind && old.Person == c.Person && old.User() == c.User() && strings.TrimPrefix(old.URL, "imaps://") == strings.TrimPrefix(c.URL, "imaps://")
		if !same && connection.Variable(other, "") == connection.Variable(id, "") {
			return true
		}
	}
	return false
}

// IsKnown reports whether a target's servers are found without asking any other machine.
func IsKnown(target string) bool {
	domain := strings.ToLower(target[strings.LastIndexByte(target, '@')+1:])
	_, known := preset(func(p Provider) bool { return slices.Contains(p.domains, domain) })
	return known && IsMailAddress(target)
}
