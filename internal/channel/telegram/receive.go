package telegram

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chela-agent/chela/internal/chat"
)

const pollSeconds = 50

// Listen implements [chat.Channel].
//
// Telegram keeps each bot's offset: an update is served until a poll names a later
// one, which happens only after receive has stored it. Storing the offset here
// would lose messages, since update ids start anew after a quiet week.
func (b *Bot) Listen(ctx context.Context, receive chat.Receiver) error {
	var offset int64
	for {
		updates, err := b.api.GetUpdatesWithContext(ctx, &gotgbot.GetUpdatesOpts{
			Offset: offset, Timeout: pollSeconds, AllowedUpdates: []string{"message", "callback_query"},
			RequestOpts: &gotgbot.RequestOpts{Timeout: (pollSeconds + 15) * time.Second},
		})
		if err != nil {
			return err
		}
		offset = 0
		for _, update := range updates {
			if err := b.handle(ctx, update, receive); err != nil {
				return fmt.Errorf("take a message: %w", err)
			}
			offset = update.UpdateId + 1
		}
	}
}

func (b *Bot) handle(ctx context.Context, update gotgbot.Update, receive chat.Receiver) error {
	if m := update.Message; m != nil && m.From != nil && !m.From.IsBot {
		if text := textOf(m); text != "" {
			message := b.message(fmt.Sprint(m.MessageId), m.Chat, *m.From, text, time.Unix(m.Date, 0))
			if message.Forwarded = m.ForwardOrigin != nil; message.Forwarded {
				message.Text = chat.ForwardedNote + text // and so never a command
			}
			if message.Group {
				var err error
				if message.Mentioned, err = b.addressed(ctx, m); err != nil {
					return err
				}
			}
			return receive(ctx, message)
		}
	}
	if press := update.CallbackQuery; press != nil && press.Message != nil && press.Data != "" {
		message := b.message("press:"+press.Id, press.Message.GetChat(), press.From, press.Data, time.Now())
		message.Mentioned = true
		if err := receive(ctx, message); err != nil {
			return err
		}
		go func() { _, _ = b.api.AnswerCallbackQueryWithContext(ctx, press.Id, nil) }() // only stops the button's spinner
	}
	return nil
}

func (b *Bot) message(id string, in gotgbot.Chat, from gotgbot.User, text string, at time.Time) chat.Message {
	return chat.Message{
		ID:      fmt.Sprintf("%s:%d:%s", b.id, in.Id, id),
		Address: chat.Address{Chat: strconv.FormatInt(in.Id, 10)},
		Sender:  chat.Sender{ID: strconv.FormatInt(from.Id, 10), Name: strings.TrimSpace(from.FirstName + " " + from.LastName)},
		Group:   in.Type != gotgbot.ChatTypePrivate,
		Text:    text,
		Time:    at,
	}
}

var mention = regexp.MustCompile(`@(\w+)`)

// addressed reports whether a group message names the bot, replies to it, or is a
// command that names no other.
func (b *Bot) addressed(ctx context.Context, m *gotgbot.Message) (_ bool, err error) {
	if b.username == "" {
		if b.username, err = b.Username(ctx); err != nil {
			return false, err
		}
	}
	for _, match := range mention.FindAllStringSubmatch(m.GetText(), -1) {
		if strings.EqualFold(match[1], b.username) {
			return true, nil
		}
	}
	if quoted := m.ReplyToMessage; quoted != nil && quoted.From != nil && fmt.Sprint(quoted.From.Id) == b.id {
		return true, nil
	}
	return strings.HasPrefix(m.Text, "/") && !addressedCommand.MatchString(m.Text), nil
}

var addressedCommand = regexp.MustCompile(`^(/\w+)@\w+`)

// textOf returns what a message says, or "" for one of Telegram's own notices.
func textOf(m *gotgbot.Message) string {
	var kind string
	switch {
	case m.Text != "":
		return addressedCommand.ReplaceAllString(m.Text, "$1")
	case m.Sticker != nil:
		return "[a sticker] " + m.Sticker.Emoji
	case m.Location != nil:
		return fmt.Sprintf("[a location: %.5f, %.5f]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("[a contact: %s %s, %s]", m.Contact.FirstName, m.Contact.LastName, m.Contact.PhoneNumber)
	case m.Photo != nil:
		kind = "a photo"
	case m.Voice != nil || m.Audio != nil:
		kind = "a recording"
	case m.Video != nil || m.VideoNote != nil || m.Animation != nil:
		kind = "a video"
	case m.Document != nil || m.Poll != nil || m.Story != nil || m.Dice != nil:
		kind = "an attachment"
	default:
		return ""
	}
	return strings.TrimSpace("[" + kind + ", which you cannot open] " + m.Caption)
}
