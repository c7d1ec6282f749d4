package app

import (
	"cmp"
	"fmt"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/telegram"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/outbox"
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
	a.addAccount("telegram", c.Channel, bot)
	return nil
}

func (a *App) addAccount(service string, c config.Channel, adapter chat.Channel) {
	a.accounts = append(a.accounts, &channel.Account{Service: service, ID: chat.DefaultAccount, Channel: adapter, Access: channel.Access{
		Policy: channel.DMPolicy(c.DMPolicy), AllowFrom: c.AllowFrom, Roles: c.UserRoles, DefaultRole: a.Config.Permissions.DefaultRole,
	}})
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
