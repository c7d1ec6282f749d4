package chela

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/turn"
)

// A Channel translates between Chela and a chat service. Chela does the rest: who may
// write, pairing, splitting, retries, and the durable inbox and outbox. It can do more
// by also being a [FileSender], [FileFetcher], [ButtonSender], [Typist], [Editor], [Previewer] or [Reactor].
type Channel interface {
	// Listen passes messages to receive, in order, until ctx ends. It is called again if
	// it fails. receive returns nil once a message is durable; acknowledge it only then.
	Listen(ctx context.Context, receive func(Incoming) error) error
	// Send posts a message, and is tried again until it succeeds or returns an
	// [ErrUndeliverable]. After an error other than a [RetryError], the next attempt is marked as a
	// possible repeat. Calls for different chats run concurrently.
	Send(ctx context.Context, m Outgoing) error
}

// ErrUndeliverable says, in an error of [Channel.Send], that trying again cannot help.
var ErrUndeliverable = errors.New("the message cannot be delivered")

// A RetryError says that the service has not taken a request, but may later.
type RetryError struct {
	// After is the pause that the service has asked for, or zero.
	After time.Duration
	Err   error
}

func (e *RetryError) Error() string { return fmt.Sprintf("the service asks for a pause: %v", e.Err) }
func (e *RetryError) Unwrap() error { return e.Err }

// Incoming is a message from a person. ID and User are needed, and Text or an attachment.
type Incoming struct {
	_ incomparable
	// ID is unique on the channel, and the same on every redelivery. Each edit has its own.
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
	// Title is the group's name.
	Title string
	// Handle is what Chela calls the message when it quotes it, reacts to it or deletes it, in 512
	// bytes at most. Deletable says that the service may let the bot delete it.
	Handle    string
	Deletable bool
	// Time is when it was written: by default now.
	Time time.Time
	// Edited says that Text replaces that of an earlier message, Forwarded that someone else wrote
	// it, and Partial that more may follow at once, as in an album.
	Edited, Forwarded, Partial bool
	// Embedded is what is shown with the text although the sender did not write it, such as a link's preview.
	Embedded string
	// Unread names kinds of content that the channel cannot read, so that the sender is told.
	Unread      []string
	Attachments []Attachment
	Quote       *Quote
	// Position is a location that the sender has shared. Text describes it too.
	Position *Position
}

// A Position is a point on the earth, in degrees.
type Position struct{ Latitude, Longitude float64 }

// A Quote is the message that another replies to.
type Quote struct {
	_              incomparable
	User, UserName string
	// Own says that the bot wrote it. Handle is then what [Editor.SendEditable] returned.
	Own         bool
	Handle      string
	Text        string
	Attachments []Attachment
}

// An Attachment is a file that came with a message. It has either Data, or a Ref for the
// channel's [FileFetcher].
type Attachment struct {
	_          incomparable
	Name, MIME string
	Size       int64
	Ref        string
	Data       []byte
	// Voice says that the sender has recorded it in the chat, so that its words are their own.
	Voice bool
}

// Outgoing is a message for a chat.
type Outgoing struct {
	_            incomparable
	Chat, Thread string
	// Text is plain, with each link's address after its label.
	Text string
	// Key is the same on every attempt at the message.
	Key string
	// ReplyTo is the handle of a message to quote. If that cannot be done, send this one without it.
	ReplyTo string
	// Buttons are only given to a [ButtonSender].
	Buttons []Button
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
	a.extras.Channels = append(a.extras.Channels, app.OwnChannel{Name: info.Name, Settings: settings, Adapter: adapt(info, c)})
}
