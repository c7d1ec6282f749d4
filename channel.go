package chela

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/turn"
)

// A Channel translates between Chela and a chat service. Chela does the rest: who may
// write, pairing, splitting, retries, and the durable inbox and outbox.
type Channel interface {
	// Listen passes messages to receive, in order, until ctx ends. It is called again if
	// it fails. receive returns nil once a message is durable; acknowledge it only then.
	Listen(ctx context.Context, receive func(Incoming) error) error
	// Send posts a message, and is tried again until it succeeds or returns an
	// [ErrUndeliverable]. Calls for different chats run concurrently.
	Send(ctx context.Context, m Outgoing) error
}

// ErrUndeliverable says, in an error of [Channel.Send], that trying again cannot help.
var ErrUndeliverable = errors.New("the message cannot be delivered")

// Incoming is a message from a person. ID, User and Text are needed.
type Incoming struct {
	_ incomparable
	// ID is unique on the channel, and the same on every redelivery.
	ID string
	// User is the sender's id, which rights follow. It is also the id of their direct chat.
	User, UserName string
	// Group is the id of a chat with several people, where Mentioned says that the
	// message is meant for the bot.
	Group, Thread string
	Mentioned     bool
	// Bot says that a program wrote it. It is then not answered, or two could talk for ever.
	Bot  bool
	Text string
}

// Outgoing is a message for a chat.
type Outgoing struct {
	_            incomparable
	Chat, Thread string
	// Text is plain, with each link's address after its label.
	Text string
	// Key is the same on every attempt at the message.
	Key string
}

// ChannelInfo describes a [Channel]. Only Name is needed.
type ChannelInfo struct {
	Name string
	// Roles lets senders in, by id. Others are offered pairing, or with Open let in as members.
	Roles map[string]string
	Open  bool
	// Groups lists the groups in which the bot answers when mentioned, or "*".
	Groups []string
	// MaxLength is the longest message in UTF-16 units: by default 4,000.
	MaxLength int
}

// AddChannel connects a chat service for as long as a gateway runs.
func (a *App) AddChannel(info ChannelInfo, c Channel) {
	a.check("channel", info.Name, c != nil, nil, nil)
	settings := channel.NewConfig()
	settings.UserRoles, settings.Groups = map[string]turn.Role{}, map[string]channel.Group{}
	if info.Open {
		settings.DMPolicy, settings.AllowFrom = "open", []string{"*"}
	}
	for id, role := range info.Roles {
		settings.UserRoles[id] = turn.Role(role)
	}
	for _, id := range info.Groups {
		settings.Groups[id] = channel.Group{RequireMention: true}
	}
	a.extras.Channels = append(a.extras.Channels, app.OwnChannel{Name: info.Name, Settings: settings, Adapter: ownChannel{c, markdown.Unstyled(info.MaxLength)}})
}

type ownChannel struct {
	channel Channel
	markdown.Format
}

func (c ownChannel) Listen(ctx context.Context, receive chat.Receiver) error {
	return c.channel.Listen(ctx, func(m Incoming) error {
		if m.ID == "" || m.User == "" {
			return errors.New("an incoming message needs an ID and a User")
		}
		return receive(ctx, chat.Message{
			ID: m.ID, Address: chat.Address{Chat: cmp.Or(m.Group, m.User), Thread: m.Thread}, Sender: chat.Sender{ID: m.User, Name: m.UserName},
			Group: m.Group != "", Mentioned: m.Mentioned, Bot: m.Bot, Text: m.Text, Time: time.Now(),
		})
	})
}

func (c ownChannel) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	m := Outgoing{Chat: to.Chat, Thread: to.Thread, Text: chunk.Plain, Key: chunk.Key}
	if chunk.Repeat {
		m.Text = chat.RepeatNote + m.Text
	}
	err := c.channel.Send(ctx, m)
	if errors.Is(err, ErrUndeliverable) {
		err = &chat.PermanentError{Err: err}
	}
	return "", err
}
