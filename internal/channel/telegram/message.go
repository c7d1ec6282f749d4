package telegram

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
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

// take translates a message, unless it is one of Telegram's own notices.
func (b *Bot) take(ctx context.Context, m *message, edited bool, receive chat.Receiver) error {
	text, files := textOf(m), filesOf(m)
	if m.From == nil || text == "" && len(files) == 0 {
		return nil
	}
	out := b.message(fmt.Sprint(m.ID), m.Chat, *m.From, time.Unix(cmp.Or(m.EditDate, m.Date), 0))
	out.Edited = edited
	if edited {
		// Telegram also reports an edit for changes that leave the text as it was.
		out.ID, files = fmt.Sprintf("%s:edit:%x", out.ID, crc32.ChecksumIEEE([]byte(text))), nil
	}
	out.Text, out.Attachments, out.Quote = text, files, b.quoteOf(m)
	out.Address.Thread, out.Forwarded = topicOf(m), m.ForwardOrigin != nil
	out.Partial = !edited && (m.Album != "" || markdown.UTF16(m.Text) >= pasteUnits)
	out.Bot = out.Bot || m.SenderChat != nil // A message sent as a chat has a stand-in sender that many share.
	if out.Group {
		name, err := b.Username(ctx)
		if err != nil {
			return err
		}
		out.Text, out.Mentioned = addressed(text, name, out.Quote)
		if out.Forwarded {
			out.Mentioned = out.Quote != nil && out.Quote.Own
		}
	} else {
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
	return chat.Sender{ID: strconv.FormatInt(u.ID, 10), Name: strings.TrimSpace(u.FirstName + " " + u.LastName)}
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

func (b *Bot) quoteOf(m *message) (q *chat.Quote) {
	// In a topic, every message counts as a reply to the notice that opened it.
	if to := m.ReplyTo; to != nil && to.TopicCreated == nil {
		q = &chat.Quote{Text: textOf(to), Attachments: filesOf(to), Forwarded: to.ForwardOrigin != nil}
		if to.From != nil {
			q.Sender = senderOf(*to.From)
			q.Own = q.Sender.ID == b.id
		}
	} else if to := m.ExternalReply; to != nil {
		q = &chat.Quote{Forwarded: true, Attachments: filesOf(to)}
	}
	if q != nil && m.Quote != nil {
		q.Text = m.Quote.Text // The sender has picked this part to quote.
	}
	return q
}

// textOf returns what a message says, with the addresses that its links hide.
func textOf(m *message) string {
	switch {
	case m.Sticker != nil:
		return "[a sticker] " + m.Sticker.Emoji
	case m.Location != nil:
		return fmt.Sprintf("[a location: %.5f, %.5f]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("[a contact: %s %s, %s]", m.Contact.FirstName, m.Contact.LastName, m.Contact.PhoneNumber)
	case m.Poll != nil:
		return "[a poll] " + m.Poll.Question
	case m.Story != nil || m.Dice != nil:
		return "[an attachment, which you cannot open]"
	}
	text := m.Text + m.Caption
	for _, entity := range slices.Concat(m.Entities, m.CaptionEntities) {
		if entity.Type == "text_link" {
			text += "\n[a link in the text: " + entity.URL + "]"
		}
	}
	return text
}

func filesOf(m *message) []chat.Attachment {
	attach := func(f *file, name, mime string) []chat.Attachment {
		return []chat.Attachment{{Ref: f.ID, Size: f.Size, Name: cmp.Or(f.Name, name), MIME: cmp.Or(f.MIME, mime), Voice: f == m.Voice}}
	}
	switch {
	case len(m.Photo) > 0:
		return attach(new(slices.MaxFunc(m.Photo, func(a, b file) int { return cmp.Compare(a.Width, b.Width) })), "photo.jpg", "image/jpeg")
	case m.Voice != nil:
		return attach(m.Voice, "voice.ogg", "audio/ogg")
	case m.Audio != nil:
		return attach(m.Audio, "audio.mp3", "audio/mpeg")
	case m.Video != nil:
		return attach(m.Video, "video.mp4", "")
	case m.VideoNote != nil:
		return attach(m.VideoNote, "video.mp4", "video/mp4")
	case m.Document != nil:
		// An animation is also a document.
		return attach(m.Document, "", "")
	}
	return nil
}
