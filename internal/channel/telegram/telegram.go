// Package telegram connects a Telegram bot, by long polling or by webhook.
package telegram

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// Options configure a [Bot].
type Options struct {
	Token   string
	APIRoot string
	// ChunkLimit is the longest message, in UTF-16 units.
	ChunkLimit int
	Transport  http.RoundTripper
	// Moves may be nil for a bot that is only being tried.
	Moves chat.Moves
	// WebhookURL, if set, replaces polling. An empty WebhookSecret follows from the token.
	WebhookURL, WebhookSecret string
}

// A Bot is a [chat.Channel] with every optional ability but that of a [chat.Streamer].
type Bot struct {
	api  *gotgbot.Bot
	http *http.Client
	id   string
	// username is fetched on first use.
	username   atomic.Pointer[string]
	chunkLimit int
	moves      chat.Moves

	webhookURL, webhookSecret string
}

const maxCommands = 100

var (
	tokenShape   = lazy.Regexp(`^(\d+):[\w-]+$`)
	secretShape  = lazy.Regexp(`^[\w-]+$`)
	commandShape = lazy.Regexp(`^[a-z0-9_]{1,32}$`)
)

// New returns a bot. It makes no request.
func New(o Options) (*Bot, error) {
	match := tokenShape().FindStringSubmatch(o.Token)
	if match == nil {
		return nil, errors.New("a bot token looks like 123456:ABC-def; get one from @BotFather and set channels.telegram.botToken or TELEGRAM_BOT_TOKEN")
	}
	secret := cmp.Or(o.WebhookSecret, fmt.Sprintf("%x", sha256.Sum256([]byte("webhook "+o.Token))))
	if !secretShape().MatchString(secret) || len(secret) > 256 {
		return nil, errors.New(`webhookSecret may hold only letters, digits, "_" and "-", and at most 256 of them`)
	}
	b := &Bot{id: match[1], chunkLimit: o.ChunkLimit, http: &http.Client{Transport: o.Transport}, webhookURL: o.WebhookURL, webhookSecret: secret}
	b.moves = cmp.Or[chat.Moves](o.Moves, channel.NoMoves{})
	b.api = &gotgbot.Bot{Token: o.Token, BotClient: client{&gotgbot.BaseBotClient{
		Client:             http.Client{Transport: bufferedTransport{cmp.Or(o.Transport, http.DefaultTransport)}},
		DefaultRequestOpts: &gotgbot.RequestOpts{APIURL: strings.TrimRight(o.APIRoot, "/"), Timeout: 30 * time.Second},
	}}}
	return b, nil
}

// Username checks the token and returns the bot's name.
func (b *Bot) Username(ctx context.Context) (string, error) {
	if name := b.username.Load(); name != nil {
		return *name, nil
	}
	me, err := b.api.GetMeWithContext(ctx, nil)
	if err != nil {
		return "", err
	}
	b.username.Store(&me.Username)
	return me.Username, nil
}

// InviteLink implements [chat.Inviter]. The person's press of Start sends "/start" with the code.
func (b *Bot) InviteLink(ctx context.Context, code string) (string, error) {
	name, err := b.Username(ctx)
	return "https://t.me/" + name + "?start=" + code, err
}

// Check implements [chat.Checker].
func (b *Bot) Check(ctx context.Context) (chat.Identity, error) {
	me, err := b.api.GetMeWithContext(ctx, nil)
	if err != nil {
		return chat.Identity{}, err
	}
	found := chat.Identity{Name: "@" + me.Username}
	if !me.CanJoinGroups {
		found.Problems = append(found.Problems, "The bot cannot be added to groups. If it should be, send @BotFather /setjoingroups.")
	} else if !me.CanReadAllGroupMessages {
		found.Problems = append(found.Problems, "Privacy mode is on, so in groups the bot gets only commands and replies to it. For mentions and context, "+
			"make it an admin, or send @BotFather /setprivacy and add it to the group again.")
	}
	hook, err := b.api.GetWebhookInfoWithContext(ctx, nil)
	switch {
	case err != nil:
	case hook.Url != "" && b.webhookURL == "":
		found.Problems = append(found.Problems, "The bot has a webhook, which Chela removes when it starts to poll. Stop any other program that uses this bot.")
	case hook.Url == b.webhookURL && hook.PendingUpdateCount > 0 && hook.LastErrorMessage != "":
		found.Problems = append(found.Problems, fmt.Sprintf("Telegram cannot reach webhookUrl (%s). Check your proxy and its certificate.", hook.LastErrorMessage))
	}
	return found, err
}

// SetMenu implements [chat.Menu].
func (b *Bot) SetMenu(ctx context.Context, commands []chat.Command) error {
	var menu []gotgbot.BotCommand
	for _, c := range commands {
		if commandShape().MatchString(c.Name) && len(menu) < maxCommands {
			menu = append(menu, gotgbot.BotCommand{Command: c.Name, Description: textfile.Head(cmp.Or(c.Description, c.Name), 256)})
		}
	}
	_, err := b.api.SetMyCommandsWithContext(ctx, menu, nil)
	return err
}

// params are a method's arguments, as the library takes them.
type params = map[string]any

// call is for the methods whose results are decoded into the types of update.go.
func call[Result any](ctx context.Context, b *Bot, method string, p params, opts *gotgbot.RequestOpts) (result Result, err error) {
	data, err := b.api.RequestWithContext(ctx, method, p, opts)
	if err == nil {
		err = codec.Unmarshal(data, &result)
	}
	return result, err
}

// bufferedTransport sends a small request in one piece. The library's stream costs a packet for each field.
type bufferedTransport struct{ http.RoundTripper }

func (w bufferedTransport) RoundTrip(streamed *http.Request) (*http.Response, error) {
	const maxBuffered = 1 << 20
	body, err := io.ReadAll(io.LimitReader(streamed.Body, maxBuffered))
	if err != nil {
		return nil, err
	}
	if len(body) == maxBuffered {
		upload := streamed.Clone(streamed.Context())
		upload.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(body), streamed.Body), streamed.Body}
		return w.RoundTripper.RoundTrip(upload)
	}
	req, err := http.NewRequestWithContext(streamed.Context(), streamed.Method, streamed.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = streamed.Header
	return w.RoundTripper.RoundTrip(req)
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
	case http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge:
		return &chat.PermanentError{Err: answer}
	case http.StatusUnauthorized, http.StatusNotFound:
		// Replies wait until the owner has replaced the token.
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

// errorContains reports whether err is Telegram's own answer, with some words in it. Its codes
// alone do not tell its refusals apart.
func errorContains(err error, words string) bool {
	answer, ok := errors.AsType[*gotgbot.TelegramError](err)
	return ok && strings.Contains(answer.Description, words)
}
