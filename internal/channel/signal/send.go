package signal

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
)

// maxFileBytes is the most that Signal's apps take.
const maxFileBytes = 100 << 20

// handle names a message as Signal does, by its time and its author.
func handle(timestamp int64, author string) chat.MessageID {
	return chat.MessageID(fmt.Sprint(timestamp, "/", author))
}

func (b *Bot) parse(id chat.MessageID) (timestamp int64, author string, err error) {
	digits, author, _ := strings.Cut(string(id), "/")
	if timestamp, err = strconv.ParseInt(digits, 10, 64); err != nil || timestamp <= 0 {
		return 0, "", refused("that is no message on Signal")
	}
	author, err = b.recipient(author)
	return timestamp, author, err
}

// changeable returns a message's time. It refuses a change that the apps would ignore in silence.
func (b *Bot) changeable(id chat.MessageID) (int64, error) {
	timestamp, _, err := b.parse(id)
	switch _, author, _ := strings.Cut(string(id), "/"); {
	case err != nil:
		return 0, err
	case b.SenderID(author) != b.SenderID(b.options.Number):
		return 0, refused("only the bot's own messages can be changed on Signal")
	case time.Since(time.UnixMilli(timestamp)) > 24*time.Hour:
		return 0, refused("a message on Signal can be changed for 24 hours")
	}
	return timestamp, nil
}

// callIn runs a method for a chat.
func (b *Bot) callIn(ctx context.Context, to chat.Address, method string, p params, result any) error {
	switch {
	case b.options.SelfChat && b.SenderID(to.Chat) != b.SenderID(b.options.Number):
		return refused("the bot has its owner's number, and writes only in Note to Self; see selfChatMode")
	case b.options.SelfChat:
		// signal-cli knows a note to self by the number.
		p.Recipient = []string{b.options.Number}
	case isGroup(to.Chat):
		p.GroupID = strings.TrimPrefix(to.Chat, "group:")
	default:
		recipient, err := b.recipient(to.Chat)
		if err != nil {
			return err
		}
		p.Recipient = []string{recipient}
	}
	return b.client.call(ctx, method, p, result)
}

// Send implements [chat.Channel].
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	if chunk.Repeat {
		chunk.Markup = chat.RepeatNote + chunk.Markup
	}
	var p params
	p.Message, p.TextStyle = unfold(chunk.Markup)
	if timestamp, author, err := b.parse(chunk.ReplyTo); err == nil {
		p.QuoteTimestamp, p.QuoteAuthor = timestamp, author
	}
	var result sent
	err := b.callIn(ctx, to, "send", p, &result)
	if _, permanent := errors.AsType[*chat.PermanentError](err); permanent && p.QuoteAuthor != "" {
		// The quoted author may have left Signal.
		p.QuoteTimestamp, p.QuoteAuthor = 0, ""
		err = b.callIn(ctx, to, "send", p, &result)
	}
	if err != nil {
		return "", err
	}
	for _, o := range result.Results {
		if o.Type != "SUCCESS" {
			b.options.Log.Warn("a member of a Signal group did not get a reply", "chat", to.Chat, "why", o.Type)
		}
	}
	return handle(result.Timestamp, b.SenderID(b.options.Number)), nil
}

// Edit implements [chat.Editor].
func (b *Bot) Edit(ctx context.Context, to chat.Address, id chat.MessageID, chunk chat.Chunk) error {
	timestamp, err := b.changeable(id)
	if err != nil {
		return err
	}
	p := params{EditTimestamp: timestamp}
	p.Message, p.TextStyle = unfold(chunk.Markup)
	return b.callIn(ctx, to, "send", p, nil)
}

// Delete implements [chat.Editor].
func (b *Bot) Delete(ctx context.Context, to chat.Address, id chat.MessageID) error {
	timestamp, err := b.changeable(id)
	if err != nil {
		return err
	}
	return b.callIn(ctx, to, "remoteDelete", params{TargetTimestamp: timestamp}, nil)
}

// React implements [chat.Reactor].
func (b *Bot) React(ctx context.Context, to chat.Address, id chat.MessageID, emoji string, remove bool) error {
	timestamp, author, err := b.parse(id)
	if err != nil {
		return err
	}
	return b.callIn(ctx, to, "sendReaction", params{TargetTimestamp: timestamp, TargetAuthor: author, Emoji: emoji, Remove: remove}, nil)
}

// Typing implements [chat.Typist].
func (b *Bot) Typing(ctx context.Context, to chat.Address) error {
	if b.options.SelfChat {
		return nil
	}
	return b.callIn(ctx, to, "sendTyping", params{}, nil)
}

// Upload implements [chat.Uploader]. The file goes as data, since signal-cli would read any other text as a path.
func (b *Bot) Upload(ctx context.Context, to chat.Address, file chat.File, _ string) error {
	if len(file.Data) == 0 || len(file.Data) > maxFileBytes {
		return refused("Signal takes no empty file, and none over 100 MB")
	}
	kind, _, err := mime.ParseMediaType(file.MIME)
	if err != nil || !strings.Contains(kind, "/") {
		kind = "application/octet-stream"
	}
	if file.Name != "" {
		kind += ";filename=" + url.QueryEscape(file.Name)
	}
	data := "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
	return b.callIn(ctx, to, "send", params{Attachments: []string{data}, VoiceNote: file.VoiceMs > 0}, nil)
}
