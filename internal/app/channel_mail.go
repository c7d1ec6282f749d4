package app

import (
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/mail"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

func mailService() Service {
	const passwordVar = "MAIL_PASSWORD"
	return newService(Service{
		Name: "mail", Intro: "Give the assistant a mailbox of its own, and an app password if the provider has those.", OwnerID: "mail address, in lower case",
		Fields: []Field{
			{Key: "address", Question: "The assistant's address"},
			{Key: "password", Question: "Password", Var: passwordVar},
			{Key: "imap", Question: "IMAP server, such as imap.example.com"},
			{Key: "smtp", Question: "SMTP server, such as smtp.example.com"},
			{Key: "authServer", Question: "The first word of the topmost Authentication-Results header in a mail that it has received"},
		},
		Naming: channel.Naming{DirectThreads: true},
	}, func(c *config.Channels) *config.Mail { return c.Mail }, func(c *config.Mail, l link) (chat.Channel, error) {
		return mail.New(mail.Options{
			Address: c.Address, Username: c.Username, Password: l.secret(c.Password, passwordVar), IMAP: c.IMAP, SMTP: c.SMTP,
			AuthServer: c.AuthServer, Dial: l.Dial, State: l.State, Log: l.Log,
		})
	})
}
