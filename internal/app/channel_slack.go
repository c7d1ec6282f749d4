package app

import (
	"github.com/chela-agent/chela/internal/channel/slack"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

func slackService() Service {
	const botVar, appVar, signingVar = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET"
	return newService(Service{
		Name: "slack", OwnerID: "Slack member id",
		Intro: "Make a Slack app from the manifest in docs/channels/slack.md, and install it in your workspace.",
		Fields: []Field{
			{Key: "botToken", Question: "Bot token (xoxb-…)", Var: botVar},
			{Key: "appToken", Question: "App-level token (xapp-…)", Var: appVar, Unless: "signingSecret"},
			{Key: "signingSecret", Question: "Signing secret", Var: signingVar, Unless: "appToken"},
		},
	}, func(c *config.Channels) *config.Slack { return c.Slack }, func(c *config.Slack, l link) (chat.Channel, error) {
		l.reportNames("slack", c.Common(), `^[A-Z][A-Z0-9]+$`)
		o := slack.Options{BotToken: l.secret(c.BotToken, botVar), APIRoot: c.APIRoot, ChunkLimit: c.TextChunkLimit, Transport: l.HTTP.Transport, State: l.State}
		if c.Mode != "http" {
			o.AppToken = l.secret(c.AppToken, appVar)
		}
		if c.Mode != "socket" {
			o.SigningSecret = l.secret(c.SigningSecret, signingVar)
		}
		return slack.New(o)
	})
}
