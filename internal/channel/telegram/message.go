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

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chela-agent/chela/internal/channel/markdown"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/lazy"
)

// pasteUnits is the length from which a text is taken for a part of a longer one, which
// the sender's app has cut at a line or word below the limit.
const pasteUnits = 3800

// take translates a message, unless it is one of Telegram's own notices.
func (b *Bot) take(ctx context.Context, m *gotgbot.Message, edited bool, receive chat.Receiver) error {
	text, files := textOf(m), filesOf(m)
	if m.From == nil || text == "" && len(files) == 0 {
		return nil
	}
	message := b.message(fmt.Sprint(m.MessageId), m.Chat, *m.From, time.Unix(cmp.Or(m.EditDate, m.Date), 0))
	if message.Edited = edited; edited {
		// Telegram also reports an edit for changes that leave the text as it was.
		message.ID, files = fmt.Sprintf("%s:edit:%x", message.ID, crc32.ChecksumIEEE([]byte(text))), nil
	}
	message.Text, message.Attachments, message.Quote = text, files, b.quoteOf(m)
	message.Address.Thread, message.Forwarded = topicOf(m), m.ForwardOrigin != nil
	message.Partial = !edited && (m.MediaGroupId != "" || markdown.UTF16(m.Text) >= pasteUnits)
	message.Bot = message.Bot || m.SenderChat != nil // whose sender is a stand-in that many share
	if message.Group {
		name, err := b.Username(ctx)
		if err != nil {
			return err
		}
		if message.Text, message.Mentioned = addressed(text, name, message.Quote); message.Forwarded {
			message.Mentioned = message.Quote != nil && message.Quote.Own
		}
	} else {
		message.Text = addressedCommand().ReplaceAllString(text, "$1")
	}
	return receive(ctx, message)
}

func (b *Bot) message(id string, in gotgbot.Chat, from gotgbot.User, at time.Time) chat.Message {
	return chat.Message{
		ID:      fmt.Sprintf("%s:%d:%s", b.id, in.Id, id),
		Address: chat.Address{Chat: strconv.FormatInt(in.Id, 10)},
		Sender:  senderOf(from), Bot: from.IsBot, Group: in.Type != gotgbot.ChatTypePrivate, Time: at,
	}
}

func senderOf(u gotgbot.User) chat.Sender {
	return chat.Sender{ID: strconv.FormatInt(u.Id, 10), Name: strings.TrimSpace(u.FirstName + " " + u.LastName)}
}

// generalTopic is a forum's first topic. Its messages name no topic, and replies must not.
const generalTopic = "1"

// topicOf ignores the thread id that a mere reply has in a group without topics.
func topicOf(m *gotgbot.Message) string {
	switch {
	case m.IsTopicMessage:
		return strconv.FormatInt(m.MessageThreadId, 10)
	case m.Chat.IsForum && m.Chat.Type != gotgbot.ChatTypePrivate:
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

func (b *Bot) quoteOf(m *gotgbot.Message) (q *chat.Quote) {
	// In a topic, every message counts as a reply to the notice that opened it.
	if to := m.ReplyToMessage; to != nil && to.ForumTopicCreated == nil {
		q = &chat.Quote{Text: textOf(to), Attachments: filesOf(to), Forwarded: to.ForwardOrigin != nil}
		if to.From != nil {
			q.Sender = senderOf(*to.From)
			q.Own = q.Sender.ID == b.id
		}
	} else if to := m.ExternalReply; to != nil {
		q = &chat.Quote{Forwarded: true, Attachments: filesOf(&gotgbot.Message{Photo: to.Photo, Document: to.Document, Voice: to.Voice, Audio: to.Audio, Video: to.Video})}
	}
	if q != nil && m.Quote != nil {
		q.Text = m.Quote.Text // the part that the sender picked
	}
	return q
}

// textOf returns what a message says, with the addresses that its links hide.
func textOf(m *gotgbot.Message) string {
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
	text := m.GetText()
	for _, entity := range m.GetEntities() {
		if entity.Type == "text_link" {
			text += "\n[a link in the text: " + entity.Url + "]"
		}
	}
	return text
}

func filesOf(m *gotgbot.Message) []chat.Attachment {
	var file chat.Attachment
	switch {
	case len(m.Photo) > 0:
		p := slices.MaxFunc(m.Photo, func(a, b gotgbot.PhotoSize) int { return cmp.Compare(a.Width, b.Width) })
		file = chat.Attachment{Ref: p.FileId, Size: p.FileSize, Name: "photo.jpg", MIME: "image/jpeg"}
	case m.Voice != nil:
		file = chat.Attachment{Ref: m.Voice.FileId, Size: m.Voice.FileSize, Name: "voice.ogg", MIME: cmp.Or(m.Voice.MimeType, "audio/ogg")}
	case m.Audio != nil:
		file = chat.Attachment{Ref: m.Audio.FileId, Size: m.Audio.FileSize, Name: cmp.Or(m.Audio.FileName, "audio.mp3"), MIME: cmp.Or(m.Audio.MimeType, "audio/mpeg")}
	case m.Video != nil:
		file = chat.Attachment{Ref: m.Video.FileId, Size: m.Video.FileSize, Name: cmp.Or(m.Video.FileName, "video.mp4"), MIME: m.Video.MimeType}
	case m.VideoNote != nil:
		file = chat.Attachment{Ref: m.VideoNote.FileId, Size: m.VideoNote.FileSize, Name: "video.mp4", MIME: "video/mp4"}
	case m.Document != nil: // which an animation also is
		file = chat.Attachment{Ref: m.Document.FileId, Size: m.Document.FileSize, Name: m.Document.FileName, MIME: m.Document.MimeType}
	default:
		return nil
	}
	return []chat.Attachment{file}
}
