package slack

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

// pasteLength is the length from which a text is taken for a part of a longer one, which
// Slack has cut at a line or word below 4,000 characters.
const pasteLength = 3800

type named struct {
	ID string `json:"id"`
}

// A payload is an event, the press of a button or a slash command.
type payload struct {
	Type      string    `json:"type"`
	Challenge string    `json:"challenge"`
	Event     codec.Raw `json:"event"`
	Trigger   string    `json:"trigger_id"`

	User    named `json:"user"`
	Channel named `json:"channel"`
	Message struct {
		Thread string `json:"thread_ts"`
	} `json:"message"`
	Actions []struct {
		Value string `json:"value"`
	} `json:"actions"`

	Command   string `json:"command"`
	Text      string `json:"text"`
	UserID    string `json:"user_id"`
	ChannelID string `json:"channel_id"`
}

// position is a timestamp in microseconds.
func position(ts string) int64 {
	n, _ := strconv.ParseInt(strings.Replace(ts, ".", "", 1), 10, 64)
	return n
}

func (b *Bot) handle(ctx context.Context, p *payload, receive chat.Receiver) error {
	self, err := b.identity(ctx)
	if err != nil {
		return err
	}
	var m chat.Message
	var event message
	switch {
	case p.Type == "event_callback" && codec.Unmarshal(p.Event, &event) == nil:
		return b.takeEvent(ctx, &event, receive)
	case p.Type == "block_actions" && len(p.Actions) > 0:
		m = b.from(ctx, self, p.Channel.ID, p.Message.Thread, p.User.ID)
		m.Text = p.Actions[0].Value
	case p.Command != "":
		// Slack keeps every other line that starts with a slash.
		m = b.from(ctx, self, p.ChannelID, "", p.UserID)
		m.Text = "/" + cmp.Or(strings.TrimPrefix(b.readable(ctx, p.Text), "/"), "help")
	default:
		return nil
	}
	m.ID, m.Time, m.Mentioned = p.Trigger, time.Now(), true
	return receive(ctx, m)
}

func (b *Bot) takeEvent(ctx context.Context, e *message, receive chat.Receiver) error {
	switch {
	case e.Type == "channel_id_changed" && e.OldChannel != "" && e.NewChannel != "":
		return b.options.Moves.Record(e.OldChannel, e.NewChannel)
	case e.Subtype == slack.MsgSubTypeMessageChanged:
		// A link's preview or a thread's new reply changes a message too.
		if m := e.Changed; m != nil && m.Edited != nil && (e.Previous == nil || e.Previous.Text != m.Text) {
			m.Channel = e.Channel
			return b.take(ctx, m, true, receive)
		}
	case e.Type == "message", e.Type == "app_mention" && e.Edited == nil:
		if err := b.take(ctx, e, false, receive); err != nil || !b.caughtUp.Load() {
			return err
		}
		return b.marks.Advance(position(e.Timestamp))
	}
	return nil
}

func (b *Bot) from(ctx context.Context, self *slack.AuthTestResponse, channel, thread, user string) chat.Message {
	m := chat.Message{Address: chat.Address{Chat: channel, Thread: thread}, Sender: b.sender(ctx, user), Space: self.TeamID, Group: !strings.HasPrefix(channel, "D")}
	if !m.Group {
		m.Address.Chat = user
	}
	return m
}

// sender does without a name that cannot be had at once.
func (b *Bot) sender(ctx context.Context, id string) chat.Sender {
	if name, ok := b.names.Load(id); ok {
		return chat.Sender{ID: id, Name: fmt.Sprint(name)}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	name := id
	if user, err := b.api.GetUserInfoContext(ctx, id); err == nil {
		name = cmp.Or(user.Profile.DisplayName, user.RealName, user.Name, id)
		b.names.Store(id, name)
	} else if codeOf(err) == "user_not_found" {
		b.names.Store(id, name)
	}
	return chat.Sender{ID: id, Name: name}
}

// take translates a message, unless it is the bot's or one of Slack's notices. A mention
// comes as two events, which get one id.
func (b *Bot) take(ctx context.Context, m *message, edited bool, receive chat.Receiver) error {
	self := b.self.Load()
	if m.isNotice() || m.User == self.UserID || m.BotID != "" && m.BotID == self.BotID {
		return nil
	}
	thread := m.Thread
	if thread == m.Timestamp {
		// A thread's first message belongs to the channel.
		thread = ""
	}
	out := b.from(ctx, self, m.Channel, thread, cmp.Or(m.User, m.BotID))
	out.ID, out.Time, out.Bot = m.Channel+":"+m.Timestamp, time.UnixMicro(position(m.Timestamp)), m.BotID != "" || m.User == "USLACKBOT"
	text, mentioned := addressed(m.Text, self.UserID)
	body, shared := b.body(ctx, m, text)
	if body.Empty() && shared == nil {
		body.Miss("unknown")
	}
	body.Fill(&out)
	out.Mentioned = mentioned || thread != "" && m.ParentUser == self.UserID
	out.Handle = chat.MessageID(m.Timestamp)
	out.Quote, out.Partial = shared, len([]rune(m.Text)) >= pasteLength
	if edited {
		out.ID, out.Time = fmt.Sprintf("%s:edit:%x", out.ID, crc32.ChecksumIEEE([]byte(m.Text))), time.Now()
		out.Edited, out.Attachments, out.Partial = true, nil, false
	}
	if edited && out.Text == "" {
		return nil
	}
	if thread == "" || out.Group && !out.Mentioned {
		return receive(ctx, out)
	}
	return b.takeInThread(ctx, m.Channel, out, receive)
}

// takeInThread quotes what a thread is about, the first time that the bot is addressed in it.
func (b *Bot) takeInThread(ctx context.Context, channel string, m chat.Message, receive chat.Receiver) error {
	place := channel + "/" + m.Address.Thread
	known, err := b.marks.Places()
	if err != nil {
		return err
	}
	if m.Quote == nil && !slices.Contains(known, place) && !strings.HasPrefix(m.Text, "/") {
		m.Quote = b.quoteFirst(ctx, channel, m.Address.Thread)
	}
	if err := receive(ctx, m); err != nil {
		return err
	}
	return b.marks.Remember(place)
}

// quoteFirst returns a thread's first message.
func (b *Bot) quoteFirst(ctx context.Context, channel, thread string) *chat.Quote {
	page, _, err := b.history(ctx, "conversations.replies", url.Values{"channel": {channel}, "ts": {thread}, "limit": {"1"}})
	if err != nil || len(page) == 0 {
		return &chat.Quote{}
	}
	first := &page[0]
	q := &chat.Quote{Sender: b.sender(ctx, cmp.Or(first.User, first.BotID)), Handle: chat.MessageID(thread), Own: first.User == b.self.Load().UserID}
	body, shared := b.body(ctx, first, first.Text)
	if shared != nil {
		body.Embed(shared.Sender.Name, shared.Text)
		body.Attachments = append(body.Attachments, shared.Attachments...)
		q.Forwarded = true
	}
	body.FillQuote(q)
	return q
}
