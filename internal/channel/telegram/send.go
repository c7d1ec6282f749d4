package telegram

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chela-agent/chela/internal/channel/markdown"
	"github.com/chela-agent/chela/internal/chat"
)

// maxUnits is Telegram's limit on a message, not counting markup.
const maxUnits = 4096

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;").Replace

// Split implements [chat.Channel].
func (b *Bot) Split(source string) (chunks []chat.Chunk) {
	room := maxUnits - len(chat.RepeatNote)
	text := markdown.Parse(source)
	if strings.TrimSpace(text.Plain) == "" { // such as an empty code fence
		text = markdown.Text{Plain: source}
	}
	for _, piece := range text.Split(min(b.chunkLimit, room)) {
		plain := piece.WithAddresses()
		if len(utf16.Encode([]rune(plain))) > room {
			plain = piece.Plain
		}
		chunks = append(chunks, chat.Chunk{Markup: piece.Render(tags, escape), Plain: plain})
	}
	return chunks
}

var languageName = regexp.MustCompile(`^[\w+#-]{1,32}$`)

func tags(s markdown.Span) (open, end string) {
	switch s.Style {
	case markdown.Link:
		return `<a href="` + escape(s.Detail) + `">`, "</a>"
	case markdown.CodeBlock:
		if languageName.MatchString(s.Detail) {
			return `<pre><code class="language-` + s.Detail + `">`, "</code></pre>"
		}
	}
	name := [...]string{
		markdown.Bold: "b", markdown.Italic: "i", markdown.Strike: "s",
		markdown.Code: "code", markdown.CodeBlock: "pre", markdown.Quote: "blockquote",
	}[s.Style]
	return "<" + name + ">", "</" + name + ">"
}

// Send implements [chat.Channel].
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) error {
	id, err := strconv.ParseInt(to.Chat, 10, 64)
	if err != nil {
		return &chat.PermanentError{Err: err}
	}
	if chunk.Repeat {
		chunk.Markup, chunk.Plain = chat.RepeatNote+chunk.Markup, chat.RepeatNote+chunk.Plain
	}
	// A preview would make Telegram fetch any address that the model writes.
	opts := &gotgbot.SendMessageOpts{ParseMode: gotgbot.ParseModeHTML, LinkPreviewOptions: &gotgbot.LinkPreviewOptions{IsDisabled: true}}
	if len(chunk.Buttons) > 0 {
		var row []gotgbot.InlineKeyboardButton
		for _, button := range chunk.Buttons {
			row = append(row, gotgbot.InlineKeyboardButton{Text: button.Label, CallbackData: button.Command})
		}
		opts.ReplyMarkup = gotgbot.InlineKeyboardMarkup{InlineKeyboard: [][]gotgbot.InlineKeyboardButton{row}}
	}
	_, err = b.api.SendMessageWithContext(ctx, id, chunk.Markup, opts)
	if answer, ok := errors.AsType[*gotgbot.TelegramError](err); ok && answer.Code == http.StatusBadRequest {
		opts.ParseMode = ""
		_, err = b.api.SendMessageWithContext(ctx, id, chunk.Plain, opts)
	}
	return err
}

// Typing implements [chat.Typist].
func (b *Bot) Typing(ctx context.Context, to chat.Address) error {
	id, err := strconv.ParseInt(to.Chat, 10, 64)
	if err == nil {
		_, err = b.api.SendChatActionWithContext(ctx, id, gotgbot.ChatActionTyping, nil)
	}
	return err
}
