package app

import (
	"cmp"
	"fmt"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/telegram"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/outbox"
	"github.com/chela-agent/chela/internal/policy"
	"github.com/chela-agent/chela/internal/store"
)

func (a *App) buildChannels() error {
	c := a.Config.Channels.Telegram
	if c == nil || !c.Enabled {
		return nil
	}
	token := cmp.Or(string(c.BotToken), a.Config.Vars.Get("TELEGRAM_BOT_TOKEN"))
	a.secrets.Add(token)
	bot, err := telegram.New(telegram.Options{Token: token, APIRoot: c.APIRoot, ChunkLimit: c.TextChunkLimit, Transport: a.http.Transport})
	if err != nil {
		return fmt.Errorf("telegram: %w", err)
	}
	return a.addAccount("telegram", c.Channel, bot)
}

func (a *App) addAccount(service string, c config.Channel, adapter chat.Channel) error {
	for id, role := range c.UserRoles {
		if err := a.policy.Roles.Check(role); err != nil {
			return fmt.Errorf("channels.%s.userRoles.%s: %w", service, id, err)
		}
	}
	access := channel.Access{
		Policy: channel.DMPolicy(c.DMPolicy), AllowFrom: c.AllowFrom, Roles: c.UserRoles, DefaultRole: a.Config.Permissions.DefaultRole,
		GroupPolicy: c.GroupPolicy, GroupAllowFrom: c.GroupAllowFrom, Groups: map[string]bool{},
	}
	a.policy.Groups[service] = map[string]policy.Rules{}
	for id, group := range c.Groups {
		access.Groups[id] = group.RequireMention
		a.policy.Groups[service][id] = a.rules("group "+id, "", group.Tools)
	}
	a.accounts = append(a.accounts, &channel.Account{Service: service, ID: chat.DefaultAccount, Channel: adapter, Access: access})
	a.routes.Accounts = a.accounts
	return nil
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
	if !a.Serve {
		return nil
	}
	for _, account := range a.accounts {
		box, err := outbox.Start(a.db, a.log, account.Service, account.ID, account.Channel)
		if err != nil {
			return err
		}
		a.onClose(box.Close)
	}
	return nil
}
