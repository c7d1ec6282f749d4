// Package telegram connects a Telegram bot by long polling.
package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chela-agent/chela/internal/chat"
)

// Options configure a [Bot].
type Options struct {
	Token   string
	APIRoot string
	// ChunkLimit is the longest message, in UTF-16 units.
	ChunkLimit int
	Transport  http.RoundTripper
}

// A Bot is a [chat.Channel] and a [chat.Typist].
type Bot struct {
	api        *gotgbot.Bot
	id         string
	username   string // once a group has needed it
	chunkLimit int
}

var tokenShape = regexp.MustCompile(`^(\d+):[\w-]+$`)

// New returns a bot. It makes no request.
func New(o Options) (*Bot, error) {
	match := tokenShape.FindStringSubmatch(o.Token)
	if match == nil {
		return nil, errors.New("a bot token looks like 123456:ABC-def; get one from @BotFather and set channels.telegram.botToken or TELEGRAM_BOT_TOKEN")
	}
	return &Bot{id: match[1], chunkLimit: o.ChunkLimit, api: &gotgbot.Bot{Token: o.Token, BotClient: client{&gotgbot.BaseBotClient{
		Client:             http.Client{Transport: o.Transport},
		DefaultRequestOpts: &gotgbot.RequestOpts{APIURL: strings.TrimRight(o.APIRoot, "/"), Timeout: 30 * time.Second},
	}}}}, nil
}

// Username checks the token and returns the bot's name.
func (b *Bot) Username(ctx context.Context) (string, error) {
	me, err := b.api.GetMeWithContext(ctx, nil)
	if err != nil {
		return "", err
	}
	return me.Username, nil
}

// client says of each failure whether the request can have taken effect.
type client struct{ *gotgbot.BaseBotClient }

func (c client) RequestWithContext(ctx context.Context, token, method string, params map[string]any, opts *gotgbot.RequestOpts) (json.RawMessage, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	result, err := c.BaseBotClient.RequestWithContext(ctx, token, method, params, opts)
	if answer, ok := errors.AsType[*gotgbot.TelegramError](err); ok {
		return nil, classify(answer)
	}
	if _, errorPage := errors.AsType[*json.SyntaxError](err); errorPage {
		return nil, &chat.RetryError{Err: fmt.Errorf("%s: the server answered with an error page", method)}
	}
	if err != nil && !connected.Load() {
		return nil, &chat.RetryError{Err: err}
	}
	return result, err
}

func classify(answer *gotgbot.TelegramError) error {
	switch answer.Code {
	case http.StatusBadRequest, http.StatusForbidden:
		return &chat.PermanentError{Err: answer}
	case http.StatusUnauthorized, http.StatusNotFound:
		// Replies wait for the owner to mend the token.
		return &chat.RetryError{After: 5 * time.Minute, Err: fmt.Errorf("%w; check channels.telegram.botToken against @BotFather", answer)}
	case http.StatusConflict:
		return &chat.RetryError{Err: fmt.Errorf("%w; stop the other program that uses this bot", answer)}
	}
	retry := &chat.RetryError{Err: answer}
	if answer.ResponseParams != nil {
		retry.After = time.Duration(answer.ResponseParams.RetryAfter) * time.Second
	}
	return retry
}
