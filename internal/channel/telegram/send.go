package telegram

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// maxUnits is Telegram's limit on a message, not counting markup.
const maxUnits = 4096

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;").Replace

// Split implements [chat.Channel].
func (b *Bot) Split(source string) []chat.Chunk {
	return markdown.Format{
		Tags: tags, Escape: func(text string, _ []markdown.Style) string { return escape(text) },
		Limit: min(b.chunkLimit+len(chat.RepeatNote), maxUnits),
	}.Split(source)
}

var languageName = lazy.Regexp(`^[\w+#-]{1,32}$`)

func tags(s markdown.Span, _ string) (open, end string) {
	switch s.Style {
	case markdown.Link:
		return `<a href="` + escape(s.Detail) + `">`, "</a>"
	case markdown.CodeBlock:
		if languageName().MatchString(s.Detail) {
			return `<pre><code class="language-` + s.Detail + `">`, "</code></pre>"
		}
	}
	name := [...]string{
		markdown.Bold: "b", markdown.Italic: "i", markdown.Strike: "s",
		markdown.Code: "code", markdown.CodeBlock: "pre", markdown.Quote: "blockquote",
	}[s.Style]
	return "<" + name + ">", "</" + name + ">"
}

// locate returns the ids of a chat and its topic, which is zero for none.
func locate(to chat.Address) (id, topic int64, err error) {
	id, err = strconv.ParseInt(to.Chat, 10, 64)
	if err == nil && to.Thread != "" && to.Thread != generalTopic {
		topic, err = strconv.ParseInt(to.Thread, 10, 64)
	}
	if err != nil {
		return 0, 0, &chat.PermanentError{Err: fmt.Errorf("a Telegram chat and its topic are named by numbers: %w", err)}
	}
	return id, topic, nil
}

// write posts a chunk as HTML, and as plain text if Telegram refuses that.
func write(chunk chat.Chunk, post func(text, parseMode string) error) error {
	err := post(chunk.Markup, gotgbot.ParseModeHTML)
	if errorContains(err, "Bad Request") {
		err = post(chunk.Plain, "")
	}
	return err
}

// noPreview keeps Telegram from fetching any address that the model writes.
func noPreview() *gotgbot.LinkPreviewOptions { return &gotgbot.LinkPreviewOptions{IsDisabled: true} }

// ShowsButtons implements [chat.Keypad].
func (*Bot) ShowsButtons() {}

// rowLength is how many characters of labels fit side by side on a phone, which cuts off the rest.
const rowLength = 42

// keyboard has one row if all labels fit that, and otherwise a row for each.
func keyboard(buttons []chat.Button) gotgbot.InlineKeyboardMarkup {
	var all []gotgbot.InlineKeyboardButton
	longest := 0
	for _, button := range buttons {
		all = append(all, gotgbot.InlineKeyboardButton{Text: button.Label, CallbackData: button.Command})
		longest = max(longest, utf8.RuneCountInString(button.Label))
	}
	perRow := len(all)
	if perRow > 4 || perRow*longest > rowLength {
		perRow = 1
	}
	return gotgbot.InlineKeyboardMarkup{InlineKeyboard: slices.Collect(slices.Chunk(all, perRow))}
}

// Send implements [chat.Channel].
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (sent chat.MessageID, err error) {
	if chunk.Repeat {
		chunk.Markup, chunk.Plain = chat.RepeatNote+chunk.Markup, chat.RepeatNote+chunk.Plain
	}
	err = b.deliver(to, func(id, topic int64) error {
		number, err := b.post(ctx, id, topic, chunk)
		if err == nil {
			sent = messageID(id, number)
		}
		return err
	})
	return sent, err
}

func (b *Bot) post(ctx context.Context, id, topic int64, chunk chat.Chunk) (number int64, err error) {
	err = write(chunk, func(text, parseMode string) error {
		p := params{"chat_id": id, "text": text, "link_preview_options": noPreview()}
		if parseMode != "" {
			p["parse_mode"] = parseMode
		}
		if topic != 0 {
			p["message_thread_id"] = topic
		}
		if len(chunk.Buttons) > 0 {
			p["reply_markup"] = keyboard(chunk.Buttons)
		}
		if in, quoted, _ := locateMessage(chat.Address{Chat: strconv.FormatInt(id, 10)}, chunk.ReplyTo); quoted != 0 && in == id {
			p["reply_parameters"] = gotgbot.ReplyParameters{MessageId: quoted, AllowSendingWithoutReply: true}
		}
		m, err := call[envelope](ctx, b, "sendMessage", p, nil)
		number = m.ID
		return err
	})
	return number, err
}

// messageID names a group too, since that can move. A supergroup numbers its messages anew, so a
// number from before the move would be another message's there.
func messageID(id, number int64) chat.MessageID {
	if id > 0 {
		return chat.MessageID(strconv.FormatInt(number, 10))
	}
	return chat.MessageID(fmt.Sprintf("%d %d", number, id))
}

func locateMessage(to chat.Address, message chat.MessageID) (id, number int64, err error) {
	digits, movedTo, _ := strings.Cut(string(message), " ")
	to.Chat = cmp.Or(movedTo, to.Chat)
	id, _, err = locate(to)
	number, _ = strconv.ParseInt(digits, 10, 64) // No message has the number zero.
	return id, number, err
}

// Edit implements [chat.Editor].
func (b *Bot) Edit(ctx context.Context, to chat.Address, message chat.MessageID, chunk chat.Chunk) error {
	id, number, err := locateMessage(to, message)
	if err != nil {
		return err
	}
	return write(chunk, func(text, parseMode string) error {
		_, _, err := b.api.EditMessageTextWithContext(ctx, &gotgbot.EditMessageTextOpts{ChatId: id, MessageId: number, Text: text, ParseMode: parseMode, LinkPreviewOptions: noPreview()})
		if errorContains(err, "message is not modified") {
			return nil
		}
		return err
	})
}

// Delete implements [chat.Editor].
func (b *Bot) Delete(ctx context.Context, to chat.Address, message chat.MessageID) error {
	id, number, err := locateMessage(to, message)
	if err == nil {
		_, err = b.api.DeleteMessageWithContext(ctx, id, number, nil)
	}
	return err
}

// EditPause implements [chat.Previewer]. Telegram asks for at most a message a second in a
// chat, and twenty a minute in a group.
func (b *Bot) EditPause(to chat.Address) time.Duration {
	if strings.HasPrefix(to.Chat, "-") {
		return 4 * time.Second
	}
	return time.Second
}

// Typing implements [chat.Typist]. Unlike a message, it must name the general topic.
func (b *Bot) Typing(ctx context.Context, to chat.Address) error {
	return b.deliver(to, func(id, _ int64) error {
		topic, _ := strconv.ParseInt(cmp.Or(to.Thread, "0"), 10, 64)
		_, err := b.api.SendChatActionWithContext(ctx, id, gotgbot.ChatActionTyping, &gotgbot.SendChatActionOpts{MessageThreadId: topic})
		return err
	})
}
