package mail

import (
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Config configures a mailbox.
type Config struct {
	channel.Config
	channel.Several[Config]
	Address  string         `json:"address"`
	Username string         `json:"username"`
	Password setting.Secret `json:"password"`
	IMAP     string         `json:"imap"`
	SMTP     string         `json:"smtp"`
	// AuthServer is how the mailbox's own server names itself in Authentication-Results.
	AuthServer string `json:"authServer"`
}

// The environment may hold the default account's secrets.
const passwordVar = "MAIL_PASSWORD"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro: "Give the assistant a mailbox of its own, and an app password if the provider has those.", OwnerID: "mail address, in lower case",
		UserPattern: `^[^@\s<>\p{Lu}]+@[^@\s<>\p{Lu}]+$`,
		Fields: []channel.Field{
			{Key: "address", Question: "The assistant's address"},
			{Key: "password", Question: "Password", Var: passwordVar},
			{Key: "imap", Question: "IMAP server, such as imap.example.com"},
			{Key: "smtp", Question: "SMTP server, such as smtp.example.com"},
			{Key: "authServer", Question: "The first word of the topmost Authentication-Results header in a mail that it has received"},
		},
		Naming: channel.Naming{DirectThreads: true},
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	return New(Options{
		Address: c.Address, Username: c.Username, Password: l.Secret(c.Password, passwordVar), IMAP: c.IMAP, SMTP: c.SMTP,
		AuthServer: c.AuthServer, Dial: l.Dial, State: l.State, Log: l.Log,
	})
}
