package matrix

import (
	"path/filepath"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Config configures an account on a Matrix homeserver.
type Config struct {
	channel.Config
	channel.Several[Config]
	Homeserver  string         `json:"homeserver" format:"url"`
	AccessToken setting.Secret `json:"accessToken"`
}

// The environment may hold the default account's secrets.
const tokenVar = "MATRIX_ACCESS_TOKEN"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro:   "Register a user for the bot, and log in once to get a token that no other client uses; see docs/channels/matrix.md.",
		OwnerID: "Matrix id, such as @you:example.org", UserPattern: `^@[^:\s]+:\S+$`,
		Fields: []channel.Field{
			{Key: "homeserver", Question: "Homeserver, such as https://matrix.example.org"},
			{Key: "accessToken", Question: "Access token", Var: tokenVar},
		},
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	return New(Options{
		Homeserver: c.Homeserver, Token: l.Secret(c.AccessToken, tokenVar), HTTP: l.HTTP, State: l.State, Moves: l.Moves, Log: l.Log,
		KeyFolder: filepath.Join(l.Home, "matrix"),
		Admits:    l.Admits,
	})
}
