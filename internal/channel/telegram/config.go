package telegram

import (
	"errors"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Config configures a Telegram bot.
type Config struct {
	channel.Config
	channel.Several[Config]
	BotToken       setting.Secret `json:"botToken"`
	APIRoot        string         `json:"apiRoot" format:"url"`
	TextChunkLimit int            `json:"textChunkLimit" min:"100" max:"4096"`
	// WebhookURL is where Telegram reaches the gateway. Without it, the bot polls.
	WebhookURL    string         `json:"webhookUrl" format:"url"`
	WebhookSecret setting.Secret `json:"webhookSecret"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.APIRoot, c.TextChunkLimit = "https://api.telegram.org", 4000
}

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	if c.WebhookSecret != "" && c.WebhookURL == "" {
		return errors.New("webhookSecret needs webhookUrl; set that, or remove the secret to poll")
	}
	return c.Config.Validate()
}

// NewConfig returns the settings of a bot that is about to be added.
func NewConfig() *Config {
	c := &Config{}
	c.SetDefaults()
	return c
}

// The environment may hold the default account's secrets.
const tokenVar = "TELEGRAM_BOT_TOKEN"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro: "Make a bot with @BotFather.", OwnerID: "numeric Telegram id", UserPattern: `^\d+$`,
		Fields: []channel.Field{{Key: "botToken", Question: "Bot token", Var: tokenVar}},
		Naming: channel.Naming{Thread: "topic"},
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	return New(Options{
		Token: l.Secret(c.BotToken, tokenVar), APIRoot: c.APIRoot, ChunkLimit: c.TextChunkLimit, Transport: l.HTTP.Transport,
		WebhookURL: c.WebhookURL, WebhookSecret: string(c.WebhookSecret), Moves: l.Moves,
	})
}
