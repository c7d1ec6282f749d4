package slack

import (
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Config configures a Slack app.
type Config struct {
	channel.Config
	channel.Several[Config]
	// Mode is by default "socket" if there is an AppToken, and else "http".
	Mode           string         `json:"mode" enum:"socket,http"`
	BotToken       setting.Secret `json:"botToken"`
	AppToken       setting.Secret `json:"appToken"`
	SigningSecret  setting.Secret `json:"signingSecret"`
	APIRoot        string         `json:"apiRoot" format:"url"`
	TextChunkLimit int            `json:"textChunkLimit" min:"100" max:"4000"`
	// Channels are those in which the bot answers, by id, or "*" for all others.
	Channels map[string]channel.Room `json:"channels"`
}

// Common returns the shared keys, with the channels among the groups.
func (c *Config) Common() *channel.Config {
	common := c.WithOwnGroups()
	others := c.Channels["*"].Over(channel.Group{RequireMention: true})
	others.Closed = false
	for id, room := range c.Channels {
		common.Groups[id] = room.Over(others)
	}
	return common
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.APIRoot, c.TextChunkLimit = "https://slack.com/api", 3000
}

// The environment may hold the default account's secrets.
const botVar, appVar, signingVar = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		OwnerID: "Slack member id",
		Intro:   "Make a Slack app from the manifest in docs/channels/slack.md, and install it in your workspace.",
		Fields: []channel.Field{
			{Key: "botToken", Question: "Bot token (xoxb-…)", Var: botVar},
			{Key: "appToken", Question: "App-level token (xapp-…)", Var: appVar, Unless: "signingSecret"},
			{Key: "signingSecret", Question: "Signing secret", Var: signingVar, Unless: "appToken"},
		},
		IDPattern: `^[A-Z][A-Z0-9]+$`, UserPattern: `^[UW][A-Z0-9]+$`,
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	o := Options{BotToken: l.Secret(c.BotToken, botVar), APIRoot: c.APIRoot, ChunkLimit: c.TextChunkLimit, Transport: l.HTTP.Transport, State: l.State, Moves: l.Moves}
	if c.Mode != "http" {
		o.AppToken = l.Secret(c.AppToken, appVar)
	}
	if c.Mode != "socket" {
		o.SigningSecret = l.Secret(c.SigningSecret, signingVar)
	}
	return New(o)
}
