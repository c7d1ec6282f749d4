// Package discord connects a Discord bot.
//
// Requests go through discordgo, at addresses built here, because its own are global
// and for an older API. The gateway is read here: discordgo's reader hides close codes
// and counts an event as seen before it is stored.
package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/channel/backlog"
	"github.com/chela-agent/chela/internal/channel/wire"
	"github.com/chela-agent/chela/internal/chat"
)

// Options configure a [Bot].
type Options struct {
	Token, APIRoot string
	// ChunkLimit is the longest message, in UTF-16 units with its markup.
	ChunkLimit int
	Transport  http.RoundTripper
	State      chat.State
}

// A Bot is a [chat.Channel] with every optional ability but streaming and a webhook.
type Bot struct {
	api         *discordgo.Session
	token, root string
	chunkLimit  int
	// marks' places are direct channels, which Discord does not list for a bot.
	marks backlog.Marks
	// located maps the id in an address to that of its channel.
	located sync.Map

	// Only Listen uses these.
	session  session
	channels map[string]place
	// members caches members by guild and user during a catch-up.
	members  map[string]*member
	ownRoles map[string]string // by guild
}

const (
	requestTimeout = 30 * time.Second
	uploadTimeout  = 5 * time.Minute
	// epoch is the millisecond from which ids count.
	epoch = 1420070400000

	tokenFix  = "reset the token on the Bot page of the Discord Developer Portal, and set channels.discord.token or DISCORD_BOT_TOKEN"
	intentFix = "switch on Message Content Intent on the Bot page of the Discord Developer Portal, and restart Chela"
)

var tokenShape = lazy.Regexp(`^[\w-]+\.[\w-]+\.[\w-]+$`)

// New returns a bot. It makes no request.
func New(o Options) (*Bot, error) {
	token := strings.TrimPrefix(o.Token, "Bot ")
	if !tokenShape().MatchString(token) {
		return nil, errors.New("a bot token has three parts with dots between them; " + tokenFix)
	}
	api, err := discordgo.New("Bot " + token)
	if err != nil {
		return nil, err
	}
	api.Client, api.ShouldRetryOnRateLimit, api.MaxRestRetries = wire.Client(o.Transport), false, 0
	return &Bot{
		api: api, token: token, root: strings.TrimRight(o.APIRoot, "/") + "/v10", chunkLimit: o.ChunkLimit,
		marks:    backlog.Marks{State: o.State, At: func(t time.Time) int64 { return (t.UnixMilli() - epoch) << 22 }},
		channels: map[string]place{}, members: map[string]*member{}, ownRoles: map[string]string{},
	}, nil
}

func (b *Bot) get(ctx context.Context, path string, result any) error {
	return b.call(ctx, http.MethodGet, path, nil, result)
}

// call sends JSON. body and result may be nil.
func (b *Bot) call(ctx context.Context, method, path string, body, result any) (err error) {
	var data []byte
	if body != nil {
		if data, err = discordgo.Marshal(body); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return b.request(ctx, method, path, "application/json", data, result)
}

func (b *Bot) request(ctx context.Context, method, path, contentType string, body []byte, result any) error {
	// A bucket that was kept would sleep, deaf to ctx. The caller does the waiting instead.
	bucket := discordgo.NewRatelimiter().LockBucket(path)
	answer, err := b.api.RequestWithLockedBucket(method, b.root+path, contentType, body, bucket, 0, discordgo.WithContext(ctx))
	if err != nil || result == nil {
		return classify(err)
	}
	return codec.Unmarshal(answer, result)
}

func classify(err error) error {
	if limit, ok := errors.AsType[*discordgo.RateLimitError](err); ok {
		return &chat.RetryError{After: limit.RetryAfter, Err: errors.New("too many requests to Discord")}
	}
	answer, ok := errors.AsType[*discordgo.RESTError](err)
	switch {
	case !ok || answer.Response.StatusCode >= http.StatusInternalServerError:
		return err
	case answer.Response.StatusCode == http.StatusUnauthorized:
		// Replies wait until the owner has replaced the token.
		return &chat.RetryError{After: 5 * time.Minute, Err: errors.New("the token was refused; " + tokenFix)}
	case codeOf(err) == discordgo.ErrCodeCannotSendMessagesToThisUser:
		err = fmt.Errorf("%w; they must share a server with the bot, and allow direct messages from it", err)
	case answer.Response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%w; check the bot's permissions in that channel", err)
	}
	return &chat.PermanentError{Err: err}
}

func codeOf(err error) int {
	if answer, ok := errors.AsType[*discordgo.RESTError](err); ok && answer.Message != nil {
		return answer.Message.Code
	}
	return 0
}

func refused(err error) bool {
	_, ok := errors.AsType[*chat.PermanentError](err)
	return ok
}

var idShape = lazy.Regexp(`^\d+$`)

// locate returns the path of the channel that an address means. Nothing in an id tells a
// person from a channel, so Discord is asked once.
func (b *Bot) locate(ctx context.Context, to chat.Address) (string, error) {
	id := cmp.Or(to.Thread, to.Chat)
	if !idShape().MatchString(id) {
		return "", &chat.PermanentError{Err: fmt.Errorf("a person or channel on Discord is named by a number, not %q", id)}
	}
	if known, ok := b.located.Load(id); ok {
		return fmt.Sprint("/channels/", known), nil
	}
	var channel place
	err := b.get(ctx, "/channels/"+id, &channel)
	if codeOf(err) == discordgo.ErrCodeUnknownChannel && to.Thread == "" {
		recipient := struct {
			ID string `json:"recipient_id"`
		}{id}
		if err = b.call(ctx, http.MethodPost, "/users/@me/channels", recipient, &channel); err == nil {
			err = b.marks.Remember(channel.ID)
		}
	}
	if _, retry := errors.AsType[*chat.RetryError](err); err != nil && !retry && !refused(err) {
		err = &chat.RetryError{Err: err} // Nothing has been posted, so a retry is safe.
	}
	if err != nil {
		return "", err
	}
	b.located.Store(id, channel.ID)
	return "/channels/" + channel.ID, nil
}
