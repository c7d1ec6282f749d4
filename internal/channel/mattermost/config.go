package mattermost

import (
	"errors"
	"strings"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Config configures a bot on a Mattermost server.
type Config struct {
	channel.Config
	channel.Several[Config]
	BaseURL        string         `json:"baseUrl" format:"url"`
	BotToken       setting.Secret `json:"botToken"`
	TextChunkLimit int            `json:"textChunkLimit" min:"100" max:"16000"`
	Interactions   struct {
		// CallbackBaseURL is where the server reaches the gateway. Without it there are no buttons.
		CallbackBaseURL string `json:"callbackBaseUrl" format:"url"`
	} `json:"interactions"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.TextChunkLimit = 4000
}

// Common returns the shared keys. A quote puts a reply in a thread, so all of its parts must have one.
func (c *Config) Common() *channel.Config {
	common := c.Config
	if common.ReplyToMode != "off" {
		common.ReplyToMode = "all"
	}
	return &common
}

// The environment may hold the default account's secret.
const tokenVar = "MATTERMOST_BOT_TOKEN"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro:   "Make a bot account under Integrations, and add it to your team; see docs/channels/mattermost.md.",
		OwnerID: "Mattermost username, such as @ana",
		Fields: []channel.Field{
			{Key: "baseUrl", Question: "Server, such as https://chat.example.com"},
			{Key: "botToken", Question: "Bot token", Var: tokenVar},
		},
		IDPattern: idPattern + `|^integration:`,
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	token := l.Secret(c.BotToken, tokenVar)
	switch {
	case c.BaseURL == "":
		return nil, errors.New("there is no baseUrl; set it to the server's address, such as https://chat.example.com")
	case token == "":
		return nil, errors.New("there is no token; " + tokenFix)
	}
	bot := newBot(newAPI(c.BaseURL, token, l.HTTP.Transport), c.TextChunkLimit, l.State, l.Log)
	if c.Interactions.CallbackBaseURL == "" {
		return bot, nil
	}
	bot.callback = strings.TrimRight(c.Interactions.CallbackBaseURL, "/") + "/channels/mattermost/" + l.Account
	return withButtons{bot}, nil
}
