package settings

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/personal/connect"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The methods for connections. Anyone but an owner reaches only their own.
var (
	ConnectionsList   = rpc.Method[rpc.None, []Connected]{Name: "connections.list", Scope: rpc.Read, AnyPerson: true, Summary: "List the caller's mail, calendars and contacts; for an owner, everyone's"}
	ConnectionsFind   = rpc.Method[AccountQuery, FoundAccount]{Name: "connections.find", AnyPerson: true, Summary: "Find an account's servers, and say which password they take"}
	ConnectionsAdd    = rpc.Method[NewAccount, AddedAccount]{Name: "connections.add", AnyPerson: true, Summary: "Try an account of the caller's, and save what works"}
	ConnectionsRemove = rpc.Method[ConnectionRef, rpc.Done]{Name: "connections.remove", AnyPerson: true, Summary: "Remove a connection with its secrets"}
)

// Connected describes a connection without its secrets.
type Connected struct {
	ID string `json:"id"`
	// Service is "mail", "calendar", "contacts" or "feed".
	Service string   `json:"service"`
	Login   string   `json:"login,omitzero"`
	Hosts   []string `json:"hosts"`
	// Of names its person, unless that is the caller.
	Of      string `json:"of,omitzero"`
	Problem string `json:"problem,omitzero"`
}

// A ConnectionRef names a connection.
type ConnectionRef struct {
	ID string `json:"id"`
}

// connecting orders changes of connections, whose ids and variables follow from those that exist.
var connecting sync.Mutex

func (d *desk) serveConnections(table rpc.Table) {
	ConnectionsList.Serve(table, d.listConnections)
	ConnectionsFind.Serve(table, d.describeAccount)
	ConnectionsAdd.Serve(table, d.addAccount)
	ConnectionsRemove.Serve(table, d.removeConnection)
}

// reachable returns the connections that a caller may see and remove, and those that are their own.
func (d *desk) reachable(caller rpc.Caller) (all, own []*connection.Connection) {
	own = d.Connections.For(caller.Authority(""), connection.IMAP, connection.CalDAV, connection.CardDAV, connection.ICS)
	if caller.Role == turn.Owner {
		return d.Connections.Everyones(), own
	}
	return own, own
}

func (d *desk) listConnections(_ context.Context, caller rpc.Caller, _ rpc.None) (list []Connected, _ error) {
	all, own := d.reachable(caller)
	for _, c := range all {
		one := Connected{ID: c.ID, Service: connect.Services[c.Kind], Login: c.User(), Hosts: hostsOf([]connection.Config{c.Config}), Problem: c.Problem()}
		if !slices.Contains(own, c) {
			one.Of = d.env.NameOf(d.env.DB.Reader, c.Person)
		}
		list = append(list, one)
	}
	return list, nil
}

func (d *desk) removeConnection(_ context.Context, caller rpc.Caller, p ConnectionRef) (rpc.Done, error) {
	connecting.Lock()
	defer connecting.Unlock()
	all, _ := d.reachable(caller)
	c := d.Config()
	gone, exists := c.Connections[p.ID]
	switch {
	case !exists || !slices.ContainsFunc(all, func(one *connection.Connection) bool { return one.ID == p.ID && one.Person == gone.Person }):
		return rpc.Done{}, turn.Notice(fmt.Sprintf("You have no connection %q.", p.ID))
	case d.env.DB.Shared():
		return rpc.Done{}, errClusterHere
	}
	if err := config.Edit(c.Home, config.Change{Path: []string{"connections", p.ID}}); err != nil {
		return rpc.Done{}, err
	} else if err := d.Reload(); err != nil {
		return rpc.Done{}, err
	}
	now := d.Config()
	if _, stays := now.Connections[p.ID]; stays {
		return rpc.Done{}, turn.Notice("That connection is set in an included file or a variable, so it can be removed only on Chela's machine.")
	}
	err := d.auditConnection(caller, "Remove the connection "+p.ID)
	for key := range gone.Secrets() {
		for name, value := range now.Vars {
			named := slices.ContainsFunc(now.References, func(r config.Reference) bool { return strings.Contains(r.Text, "${"+name+"}") })
			if value != "" && !named && config.IsVariantOf(name, connection.SecretVariable(p.ID, key)) {
				err = errors.Join(err, config.SetVar(c.Home, name, ""))
			}
		}
	}
	return rpc.Done{OK: true}, err
}

const errClusterHere = turn.Notice("This gateway runs on Postgres, where each node has files of its own. Run `chela connect` on every node.")

func (d *desk) auditConnection(caller rpc.Caller, what string) error {
	return d.env.DB.Update(func(tx *store.Tx) error {
		return tx.Audit(store.AuditRecord{Kind: "settings.changed", Who: caller.User(), What: what, Why: "through the API"})
	})
}
