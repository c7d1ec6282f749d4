package telegram

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// pasteUnits is the length from which a text is taken for a part of a longer one, which
// the sender's app has cut at a line or word below the limit.
const pasteUnits = 3800

// take translates a message that someone has sent.
func (b *Bot) take(ctx context.Context, m *message, edited bool, receive chat.Receiver) error {
	if m.From == nil {
		return nil
	}
	body := m.body()
	if body.Empty() {
		body.Miss("unknown") // Telegram sends no content for a kind that it keeps from bots.
	}
	text := body.Text
	out := b.message(fmt.Sprint(m.ID), m.Chat, *m.From, time.Unix(cmp.Or(m.EditDate, m.Date), 0))
	out.Edited, out.Title = edited, m.Chat.Title
	out.Handle, out.Deletable = messageID(m.Chat.ID, m.ID), true
	if edited {
		// Telegram also reports an edit for changes that leave the text as it was.
		out.ID, body.Attachments = fmt.Sprintf("%s:edit:%x", out.ID, crc32.ChecksumIEEE([]byte(text))), nil
	}
	body.Fill(&out)
	out.Address.Thread, out.Quote = topicOf(m), b.quoteOf(m)
	out.Author, out.Forwarded = m.author()
	out.Partial = !edited && (m.Album != "" || markdown.UTF16(m.Text) >= pasteUnits)
	out.Bot = out.Bot || m.SenderChat != nil // A message sent as a chat has a stand-in sender that many share.
	if out.Group {
		name, err := b.Username(ctx)
		if err != nil {
			return err
		}
		out.Text, out.Mentioned = addressed(text, name, out.Quote)
		if out.Forwarded {
			out.Text, out.Mentioned = text, out.Quote != nil && out.Quote.Own
		}
	} else if !out.Forwarded {
		out.Text = addressedCommand().ReplaceAllString(text, "$1")
	}
	return receive(ctx, out)
}

func (b *Bot) message(id string, in room, from user, at time.Time) chat.Message {
	return chat.Message{
		ID:      fmt.Sprintf("%s:%d:%s", b.id, in.ID, id),
		Address: chat.Address{Chat: strconv.FormatInt(in.ID, 10)},
		Sender:  senderOf(from), Bot: from.IsBot, Group: in.Type != "private", Time: at,
	}
}

func senderOf(u user) chat.Sender {
	return chat.Sender{ID: strconv.FormatInt(u.ID, 10), Name: u.name()}
}

// generalTopic is a forum's first topic. Its messages name no topic, and replies must not.
const generalTopic = "1"

// topicOf ignores the thread id that a mere reply has in a group without topics.
func topicOf(m *message) string {
	switch {
	case m.IsTopicMessage:
		return strconv.FormatInt(m.ThreadID, 10)
	case m.Chat.IsForum && m.Chat.Type != "private":
		return generalTopic
	}
	return ""
}

var (
	mention          = lazy.Regexp(`\B@(\w+)`)
	addressedCommand = lazy.Regexp(`^(/\w+)@(\w+)`)
)

// addressed reports whether a group message names the bot, replies to it, or is a
// command that names no other. It drops the bot's name from the start.
func addressed(text, name string, quote *chat.Quote) (string, bool) {
	if match := addressedCommand().FindStringSubmatch(text); match != nil {
		if !strings.EqualFold(match[2], name) {
			return text, false
		}
		return match[1] + text[len(match[0]):], true
	}
	for _, at := range mention().FindAllStringSubmatchIndex(text, -1) {
		if !strings.EqualFold(text[at[2]:at[3]], name) {
			continue
		}
		if at[0] == 0 {
			text = strings.TrimLeft(text[at[1]:], ",: \n")
		}
		return text, true
	}
	return text, quote != nil && quote.Own || strings.HasPrefix(text, "/")
}

// author returns who wrote a message, and whether that is someone other than its sender.
func (m *message) author() (name string, other bool) {
	switch {
	case m.ForwardOrigin != nil:
		return m.ForwardOrigin.name(), true
	case m.ViaBot != nil:
		// The sender has only picked one of an inline bot's results.
		return m.ViaBot.name(), true
	}
	return "", false
}

// name is "" for a nil origin, and for a variant that is new.
func (o *origin) name() string {
	if o == nil {
		return ""
	}
	return chat.Join(", ", o.Signature, cmp.Or(o.User.name(), o.HiddenUser, o.SenderChat.Title, o.Channel.Title))
}

func (b *Bot) quoteOf(m *message) *chat.Quote {
	var q chat.Quote
	var body chat.Body
	switch to := m.ReplyTo; {
	case m.ExternalReply != nil:
		q.Sender.Name, q.Forwarded, body = m.ExternalReply.Origin.name(), true, m.ExternalReply.body()
	case m.ReplyToStory != nil:
		q.Sender.Name, q.Forwarded = cmp.Or(m.ReplyToStory.Chat.Title, m.ReplyToStory.Chat.name()), true
		body.Miss("story")
	case to != nil && to.TopicCreated == nil: // In a topic, every message counts as a reply to the notice that opened it.
		q.Author, q.Forwarded = to.author()
		q.Handle = messageID(m.Chat.ID, to.ID)
		if to.From != nil {
			q.Sender = senderOf(*to.From)
			q.Own = q.Sender.ID == b.id
		}
		body = to.body()
		if part := to.part(m.ReplyToTask, m.ReplyToOption); part != "" {
			body.Say("[The reply is to this entry: " + part + "]")
		}
	default:
		return nil
	}
	if m.Quote != nil {
		body.Text = marked(m.Quote.Text, m.Quote.Entities) // The sender has picked this part to quote.
	}
	body.FillQuote(&q)
	return &q
}
