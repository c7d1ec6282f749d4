package irc

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/irctest"
	"github.com/chela-agent/chela/internal/testkit/services"
)

const password = "a password of some length"

// A network is a server with a config for the bot, in memory or real.
type network struct {
	t      *testing.T
	config *Config
	// accounts says that it has services, and account is the bot's id in the config.
	accounts bool
	account  string
	pace     time.Duration
	person   func() net.Conn
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

func newConfig() *Config {
	c := &Config{Host: "127.0.0.1", Nick: "chela", Channels: []string{"#Room"}, Password: irctest.Password, Logins: map[string]setting.Secret{"ana": password}}
	c.SetDefaults()
	return c
}

func inMemory(t *testing.T, accounts bool) *network {
	server := &irctest.Server{Services: accounts}
	n := &network{t: t, config: newConfig(), accounts: accounts, pace: time.Second, person: server.Connect}
	n.config.TLS, n.dial = false, func(context.Context, string, string) (net.Conn, error) { return server.Connect(), nil }
	return n
}

// onRealServer is for a server that has been told not to slow its clients down.
func onRealServer(t *testing.T, name string) *network {
	server := services.Start(t, name)
	n := &network{t: t, config: newConfig(), accounts: name == "inspircd", dial: (&net.Dialer{}).DialContext}
	n.config.Port, n.config.CAFile, n.person = server.Port, irctest.CAFile(server), func() net.Conn { return irctest.Dial(t, server) }
	return n
}

func (n *network) bot(state chat.State) *Bot {
	made, err := n.config.Connect(channel.Link{Account: cmp.Or(n.account, chat.DefaultAccount), Dial: n.dial, State: state, Secrets: &secret.Redactor{}, Log: slog.New(slog.DiscardHandler)})
	require.NoError(n.t, err)
	bot := made.(*Bot)
	bot.pace = n.pace
	return bot
}

// join returns a person who is in the bot's channel.
func (n *network) join(nick, user string) *irctest.Client {
	c := irctest.Connect(n.t, n.person(), nick, user)
	c.Do("JOIN #room")
	return c
}

// inLines adapts the suite to a service whose messages have one line each. It gathers the lines
// of each chunk into one message, and lets a post's line break travel as a separator.
type inLines struct {
	*Bot
	person *irctest.Client
	seen   *[]channeltest.Seen
}

const separator = "\u2028"

func (l inLines) Listen(ctx context.Context, receive chat.Receiver) error {
	return l.Bot.Listen(ctx, func(ctx context.Context, m chat.Message) error {
		m.Text = strings.ReplaceAll(m.Text, separator, "\n")
		return receive(ctx, m)
	})
}

func (l inLines) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	id, err := l.Bot.Send(ctx, to, chunk)
	l.person.Sync()
	var lines []string
	for _, m := range l.person.Take("PRIVMSG") {
		lines = append(lines, m.Params[1])
	}
	*l.seen = append(*l.seen, channeltest.Seen{Text: strings.Join(lines, "\n")})
	return id, err
}

func (n *network) driver() channeltest.Driver {
	person, id := n.join("Ana", "ana"), "login:ana"
	if n.accounts {
		person.Register()
		id = "account:ana"
	}
	var seen []channeltest.Seen
	var greeted bool
	return channeltest.Driver{
		Person: id, Has: channeltest.Groups,
		Connect: func(state chat.State) chat.Channel { return inLines{n.bot(state), person, &seen} },
		Seen:    func(chat.Address) []channeltest.Seen { return seen },
		Post: func(p channeltest.Post) {
			if !greeted {
				greeted = true
				person.Await("chela!")
				if !n.accounts {
					person.Write("PRIVMSG chela :login ana %s", password)
				}
			}
			target := map[bool]string{true: "#ROOM", false: "chela"}[p.Group]
			person.Write("PRIVMSG %s :%s%s", target, map[bool]string{true: "Chela: "}[p.Mention], strings.ReplaceAll(p.Text, "\n", separator))
		},
	}
}

func TestConformanceWithLogins(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver { return inMemory(t, false).driver() })
}

func TestConformanceWithAccounts(t *testing.T) {
	channeltest.RunFake(t, func(t *testing.T) channeltest.Driver { return inMemory(t, true).driver() })
}

func TestConformanceOnNgircd(t *testing.T) {
	// One server will do, since each test's clients leave.
	shared := onRealServer(t, "ngircd")
	channeltest.Run(t, func(t *testing.T) channeltest.Driver {
		n := *shared
		n.t = t
		return n.driver()
	})
}
