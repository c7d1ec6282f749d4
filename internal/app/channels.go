package app

import (
	"context"
	"fmt"
	"net/http"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) buildChannels() error {
	for _, service := range config.Services() {
		for _, c := range a.Config.Accounts(service) {
			if !c.Enabled {
				continue
			}
			if err := a.addAccount(service, c); err != nil {
				return err
			}
		}
	}
	a.httpRoutes["/channels/{service}/{account}"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.account(chat.Address{Channel: r.PathValue("service"), Account: r.PathValue("account")}).ServeHTTP(w, r)
	})
	return nil
}

// account returns the account that serves an address, or nil.
func (a *App) account(at chat.Address) *channel.Account { return channel.Find(a.accounts, at) }

func (a *App) addAccount(service channel.Service, c channel.AccountConfig) error {
	path := "channels." + service.Name
	if c.ID != chat.DefaultAccount {
		path += ".accounts." + c.ID
	}
	for id, role := range c.UserRoles {
		if err := a.policy.Roles.Check(role); err != nil {
			return fmt.Errorf("%s.userRoles.%s: %w", path, id, err)
		}
	}
	state := channel.StoredState{DB: a.db, Service: service.Name, Account: c.ID}
	a.configProblems = append(a.configProblems, c.Problems()...)
	adapter, err := c.Connect(channel.Link{Account: c.ID, Host: a.Config.Host, HTTP: a.http, Dial: a.Network.DialContext, State: state, Log: a.log, Secrets: a.secrets,
		Admits: func(user, room string, direct bool) (bool, error) {
			return a.account(chat.Address{Channel: service.Name, Account: c.ID}).Admits(a.db.Reader, user, room, direct)
		}})
	if err != nil { // which must not keep the other accounts from running
		a.configProblems = append(a.configProblems, a.secrets.Redact(fmt.Sprintf("%s is off: %v", path, err)))
		return nil
	}
	access := channel.Access{
		Policy: channel.DMPolicy(c.DMPolicy), AllowFrom: c.AllowFrom, Roles: c.UserRoles, DefaultRole: a.Config.Permissions.DefaultRole,
		GroupPolicy: c.GroupPolicy, GroupAllowFrom: c.GroupAllowFrom, Groups: map[string]bool{}, AllowBots: c.AllowBots,
	}
	rules := map[string]policy.Rules{}
	access.GroupUsers = map[string][]string{}
	for id, group := range c.Groups {
		if group.Closed {
			access.GroupUsers[id] = nil
		} else if len(group.Users) > 0 {
			access.GroupUsers[id] = group.Users
		}
		access.Groups[id], rules[id] = group.RequireMention, a.rules("group "+id, "", group.Tools)
	}
	a.policy.Groups[service.Name+":"+c.ID] = rules
	a.accounts = append(a.accounts, &channel.Account{
		Service: service.Name, ID: c.ID, Channel: adapter, State: state, Access: access, Naming: service.Naming,
		Streaming: outbox.Streaming(c.Streaming), HistoryLimit: c.HistoryLimit, Commands: a.menu,
	})
	if a.Serve && a.db.Shared() {
		a.accounts[len(a.accounts)-1].Standby = func(ctx context.Context, account *channel.Account, m chat.Message) error {
			return a.intake.Receive(ctx, account, m)
		}
	}
	a.routes.Accounts = a.accounts
	return nil
}

// menu lists the commands that any member may use.
func (a *App) menu() (menu []chat.Command) {
	for _, c := range a.intake.Commands.Available(turn.Member) {
		menu = append(menu, chat.Command{Name: c.Name, Description: c.Description})
	}
	return menu
}

// owners returns the chats in which an owner can be reached now.
func (a *App) owners(db store.Reader) (chats []chat.Address, err error) {
	if !a.Serve {
		return nil, nil
	}
	for _, account := range a.accounts {
		found, err := account.Owners(db)
		if err != nil {
			return nil, err
		}
		chats = append(chats, found...)
	}
	return chats, nil
}

func (a *App) startOutboxes() error {
	if !a.Serve || a.db.Shared() { // where an account's holder has its outbox
		return nil
	}
	for _, account := range a.accounts {
		stop, err := account.Deliver(a.db, a.log)
		if err != nil {
			return err
		}
		a.onClose(stop)
	}
	return nil
}
