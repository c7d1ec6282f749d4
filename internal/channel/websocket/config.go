package websocket

import (
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Config configures the chat channel for people's own front ends.
type Config struct {
	channel.Config
	channel.Several[Config]
	// Token stands for User, and Tokens for further users, by id.
	Token        setting.Secret            `json:"token"`
	User         string                    `json:"user"`
	Tokens       map[string]setting.Secret `json:"tokens"`
	AllowOrigins []string                  `json:"allowOrigins"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.User = "me"
}

// The environment may hold the default account's secrets.
const tokenVar = "WEBSOCKET_TOKEN"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro: "Make a token with `openssl rand -hex 24`. Whoever has it is the user \"me\".", OwnerID: "user's id, such as me",
		Fields: []channel.Field{{Key: "token", Question: "Token", Var: tokenVar}},
		Naming: channel.Naming{DirectThreads: true},
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	o := Options{Tokens: map[string]string{}, Origins: c.AllowOrigins, Served: !l.Trial}
	if token := l.Secret(c.Token, tokenVar); token != "" {
		o.Tokens[c.User] = token
	}
	for user, token := range c.Tokens {
		o.Tokens[user] = string(token)
	}
	return New(o)
}
