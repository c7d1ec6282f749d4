package settings

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/personal/connect"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the methods that add an account.
type (
	// An AccountQuery names an account.
	AccountQuery struct {
		// Address is a mail address, or the web address of a server or a calendar.
		Address  string `json:"address"`
		Username string `json:"username,omitzero"`
		// IMAP and SMTP take the place of a search.
		IMAP string `json:"imap,omitzero"`
		SMTP string `json:"smtp,omitzero"`
	}
	// A FoundAccount says what can be connected, and where its password would go.
	FoundAccount struct {
		Services []string `json:"services"`
		Hosts    []string `json:"hosts"`
		// Login is empty for a feed, which takes no password.
		Login  string `json:"login,omitzero"`
		Advice string `json:"advice,omitzero"`
	}
	// A NewAccount has the hosts that its person has been shown. The password goes to no other.
	NewAccount struct {
		AccountQuery
		Password string   `json:"password,omitzero"`
		Hosts    []string `json:"hosts,omitempty"`
	}
	// An AddedAccount has a line for each service that was saved, and for each that did not work.
	AddedAccount struct {
		Saved  []string `json:"saved"`
		Failed []string `json:"failed"`
	}
)

// errNeedsOwner keeps anyone but an owner from having Chela contact a server of their choice.
const errNeedsOwner = turn.Notice("An owner has to approve that server first. Write “connect my mail” or “connect my calendar” in your chat, which asks them. Gmail, iCloud and Fastmail can be connected here.")

// search returns an account, and the caller's connections to it without a password.
func (d *desk) search(ctx context.Context, caller rpc.Caller, q AccountQuery) (a connect.Account, _ []connection.Config, err error) {
	person := connection.Owner
	if caller.SignedIn() {
		person = caller.User()
	}
	switch isOwner := caller.Role == turn.Owner; {
	case d.env.DB.Shared():
		return a, nil, errClusterHere
	case len(q.Address)+len(q.Username)+len(q.IMAP)+len(q.SMTP) > maxArgumentBytes:
		return a, nil, turn.Notice("That is too long for an address.")
	case !isOwner && !d.MayUse(&turn.Request{Authority: caller.Authority(caller.From.Session)}, "connect"):
		return a, nil, turn.Notice("Your role may not connect accounts. An owner can allow it the tool `connect`.")
	case !isOwner && (!connect.IsKnown(q.Address) || q.IMAP+q.SMTP != ""):
		return a, nil, errNeedsOwner
	}
	a, err = connect.Finder{HTTP: d.env.HTTP, DNS: net.DefaultResolver}.Account(ctx, q.Address, "", connect.Provider{Username: q.Username, IMAP: q.IMAP, SMTP: q.SMTP})
	if a.FeedURL != "" {
		a.Username = ""
	}
	configs := a.Configs(person, false)
	switch {
	case err != nil:
		err = turn.Notice("Give a mail address, or the web address of a server or a calendar, without a login in it.")
	case len(configs) == 0:
		err = turn.Notice("No server was found for that address. Give the servers, which its provider's help names.")
	case a.FeedURL == "" && a.Password == "":
		err = turn.Notice("This provider takes no password, only a login that `chela connect` does on Chela's machine. A published calendar can be added here by its link.")
	case a.FeedURL == "" && configs[0].User() == "":
		err = turn.Notice("That is a server that wants a login, and no calendar's link. Give the name with which you log in there.")
	}
	return a, configs, err
}

func (d *desk) describeAccount(ctx context.Context, caller rpc.Caller, q AccountQuery) (found FoundAccount, err error) {
	account, configs, err := d.search(ctx, caller, q)
	if err != nil {
		return found, err
	}
	found = FoundAccount{Hosts: hostsOf(configs), Login: configs[0].User(), Advice: account.Password}
	for _, c := range configs {
		found.Services = append(found.Services, connect.Services[c.Kind])
	}
	return found, nil
}

func (d *desk) addAccount(ctx context.Context, caller rpc.Caller, p NewAccount) (added AddedAccount, err error) {
	account, configs, err := d.search(ctx, caller, p.AccountQuery)
	if err != nil {
		return added, err
	} else if account.FeedURL == "" && !slices.Equal(hostsOf(configs), p.Hosts) {
		return added, turn.Notice("The account's servers are not those that were shown, so the password was not sent. Start again.")
	}
	// A server may repeat what it was sent.
	hide := strings.NewReplacer(cmp.Or(account.FeedURL, p.Password, standIn), "…").Replace
	var working []connection.Config
	for _, c := range configs {
		if c.Kind != connection.ICS {
			c.Password = setting.Secret(p.Password)
		}
		found, err := "", c.Validate()
		if err == nil {
			found, err = connect.Try(ctx, connection.Try(account.ID, c, d.env.HTTP, d.env.Network.DialContext))
		}
		if err != nil {
			added.Failed = append(added.Failed, connect.Services[c.Kind]+": "+textfile.Excerpt(hide(err.Error()), 600))
			continue
		}
		working, added.Saved = append(working, c), append(added.Saved, connect.Services[c.Kind]+": "+textfile.Excerpt(hide(found), 600))
	}
	if len(working) == 0 {
		return added, turn.Notice("Nothing was saved.\n" + strings.Join(added.Failed, "\n"))
	}
	if err := d.saveConnections(caller, account.ID, working); err != nil {
		return added, turn.Notice("The login works, but could not be put in force: " + hide(err.Error()))
	}
	return added, nil
}

// maxOwnConnections is how many anyone but an owner can have.
const maxOwnConnections = 20

// saveConnections writes connections to the config and their secrets to .env, and puts them in force.
func (d *desk) saveConnections(caller rpc.Caller, word string, configs []connection.Config) error {
	connecting.Lock()
	defer connecting.Unlock()
	if _, own := d.reachable(caller); caller.Role != turn.Owner && len(own) >= maxOwnConnections {
		return turn.Notice("you have 20 connections, which is the most; remove one first")
	}
	c := d.Config()
	named := connect.Named(c.Connections, word, configs...)
	ids, vars := slices.Sorted(maps.Keys(named)), setting.Vars{}
	var changes []config.Change
	for _, id := range ids {
		more, secrets := config.ConnectionChanges(id, named[id], c.FreeVariable)
		changes = append(changes, more...)
		maps.Copy(vars, secrets)
	}
	edits, err := c.Plan(changes...)
	if err == nil {
		_, err = c.Try(edits, vars)
	}
	if err == nil {
		err = c.Enact(edits, vars)
	}
	if err != nil {
		return err
	}
	return cmp.Or(d.auditConnection(caller, "Connect "+strings.Join(ids, ", ")), d.Reload())
}
