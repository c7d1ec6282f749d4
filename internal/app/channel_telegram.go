package app

import (
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/telegram"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

func telegramService() Service {
	const tokenVar = "TELEGRAM_BOT_TOKEN"
	return newService(Service{
		Name: "telegram", Intro: "Make a bot with @BotFather.", OwnerID: "numeric Telegram id",
		Fields: []Field{{Key: "botToken", Question: "Bot token", Var: tokenVar}},
		Naming: channel.Naming{Thread: "topic"},
	}, func(c *config.Channels) *config.Telegram { return c.Telegram }, func(c *config.Telegram, l link) (chat.Channel, error) {
		return telegram.New(telegram.Options{
			Token: l.secret(c.BotToken, tokenVar), APIRoot: c.APIRoot, ChunkLimit: c.TextChunkLimit, Transport: l.HTTP.Transport,
			WebhookURL: c.WebhookURL, WebhookSecret: string(c.WebhookSecret),
		})
	})
}
