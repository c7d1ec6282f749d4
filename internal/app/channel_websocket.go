package app

import (
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/websocket"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

func websocketService() Service {
	const tokenVar = "WEBSOCKET_TOKEN"
	return newService(Service{
		Name: "websocket", Intro: "Make a token with `openssl rand -hex 24`. Whoever has it is the user \"me\".", OwnerID: "user's id, such as me",
		Fields: []Field{{Key: "token", Question: "Token", Var: tokenVar}},
		Naming: channel.Naming{DirectThreads: true},
	}, func(c *config.Channels) *config.WebSocket { return c.WebSocket }, func(c *config.WebSocket, l link) (chat.Channel, error) {
		o := websocket.Options{Tokens: map[string]string{}, Origins: c.AllowOrigins, Served: l.App != nil}
		if token := l.secret(c.Token, tokenVar); token != "" {
			o.Tokens[c.User] = token
		}
		for user, token := range c.Tokens {
			o.Tokens[user] = string(token)
		}
		return websocket.New(o)
	})
}
