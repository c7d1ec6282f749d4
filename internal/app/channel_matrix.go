package app

import (
	"path/filepath"

	"github.com/chela-agent/chela/internal/channel/matrix"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

func matrixService() Service {
	const name, tokenVar = "matrix", "MATRIX_ACCESS_TOKEN"
	return newService(Service{
		Name: name, Intro: "Register a user for the bot, and log in once to get a token that no other client uses; see docs/channels/matrix.md.",
		OwnerID: "Matrix id, such as @you:example.org",
		Fields: []Field{
			{Key: "homeserver", Question: "Homeserver, such as https://matrix.example.org"},
			{Key: "accessToken", Question: "Access token", Var: tokenVar},
		},
	}, func(c *config.Channels) *config.Matrix { return c.Matrix }, func(c *config.Matrix, l link) (chat.Channel, error) {
		return matrix.New(matrix.Options{
			Homeserver: c.Homeserver, Token: l.secret(c.AccessToken, tokenVar), HTTP: l.HTTP, State: l.State, Log: l.Log,
			KeyFolder: filepath.Join(l.Config.Home, "matrix"),
			Admits: func(user, room string, direct bool) (bool, error) {
				if l.App == nil { // `chela channels add` waits for an owner whom it does not know yet
					return direct, nil
				}
				account, sender := l.App.account(chat.Address{Channel: name, Account: l.Account}), chat.Sender{ID: user}
				role, err := account.Role(l.App.db.Reader, sender)
				if role == "" && err == nil && !direct {
					role, err = account.GroupRole(l.App.db.Reader, chat.Message{Address: chat.Address{Chat: room}, Sender: sender, Group: true, Mentioned: true})
				}
				return role != "", err
			},
		})
	})
}
