// Package slack connects a Slack app, by Socket Mode or by the Events API.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/backlog"
	"github.com/chela-agent/chela/internal/channel/wire"
	"github.com/chela-agent/chela/internal/chat"
)

// Options configure a [Bot].
type Options struct {
	BotToken, APIRoot string
	// AppToken selects Socket Mode. Without it, Slack calls the webhook, signed with SigningSecret.
	AppToken, SigningSecret string
	// ChunkLimit is the longest message, in bytes with its markup.
	ChunkLimit int
	Transport  http.RoundTripper
	State      chat.State
	// Moves may be nil for a bot that is only being tried.
	Moves chat.Moves
}

// A Bot is a [chat.Channel] that edits, has files and buttons, and may be a [chat.Webhook].
// Slack has no typing indicator for it, and takes commands only from the app's manifest.
type Bot struct {
	// api gives up on a request sooner than files does.
	api, files *slack.Client
	http       *http.Client
	options    Options
	// self is fetched on first use.
	self atomic.Pointer[slack.AuthTestResponse]
	// marks' places are the threads in which the bot was addressed, as "channel/ts".
	marks backlog.Marks
	// caughtUp says that nothing older than a live message is still to be taken.
	caughtUp atomic.Bool
	// names and directs map a person's id to their name and their direct channel.
	names, directs sync.Map
}

const (
	requestTimeout = 30 * time.Second
	fileTimeout    = 5 * time.Minute

	botTokenFix = "copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page to channels.slack.botToken or SLACK_BOT_TOKEN"
	appTokenFix = "make an app-level token (xapp-…) with connections:write on the app's Basic Information page, and set channels.slack.appToken or SLACK_APP_TOKEN"
	scopeFix    = "add it on the app's OAuth & Permissions page, and reinstall the app"
)

// Scopes lists what the bot token must be allowed.
func Scopes() []string {
	return []string{
		"app_mentions:read", "channels:history", "channels:read", "chat:write", "commands", "files:read", "files:write",
		"groups:history", "groups:read", "im:history", "im:read", "im:write", "mpim:history", "mpim:read", "reactions:write", "users:read",
	}
}

// New returns a bot. It makes no request.
func New(o Options) (*Bot, error) {
	if !strings.HasPrefix(o.BotToken, "xoxb-") {
		return nil, errors.New("that is no bot token; " + botTokenFix)
	}
	if !strings.HasPrefix(o.AppToken, "xapp-") && (o.AppToken != "" || o.SigningSecret == "") {
		return nil, errors.New("there is no app token; " + appTokenFix + `, or set signingSecret for mode "http"`)
	}
	o.Moves = cmp.Or[chat.Moves](o.Moves, channel.NoMoves{})
	client := func(timeout time.Duration) *slack.Client {
		c := wire.Client(o.Transport)
		c.Timeout = timeout
		return slack.New(o.BotToken, slack.OptionAppLevelToken(o.AppToken), slack.OptionAPIURL(strings.TrimRight(o.APIRoot, "/")+"/"), slack.OptionHTTPClient(c))
	}
	return &Bot{
		api: client(requestTimeout), files: client(fileTimeout), http: wire.Client(o.Transport), options: o,
		marks: backlog.Marks{State: o.State, At: time.Time.UnixMicro},
	}, nil
}

func (b *Bot) identity(ctx context.Context) (*slack.AuthTestResponse, error) {
	if self := b.self.Load(); self != nil {
		return self, nil
	}
	self, err := b.api.AuthTestContext(ctx)
	if err != nil {
		return nil, classify(err, botTokenFix)
	}
	b.self.Store(self)
	return self, nil
}

// Check implements [chat.Checker].
func (b *Bot) Check(ctx context.Context) (chat.Identity, error) {
	self, err := b.api.AuthTestContext(ctx)
	if err != nil {
		return chat.Identity{}, classify(err, botTokenFix)
	}
	found := chat.Identity{Name: "@" + self.User + " in " + self.Team}
	granted := strings.Split(strings.ReplaceAll(self.Header.Get("X-Oauth-Scopes"), " ", ""), ",")
	for _, scope := range Scopes() {
		if !slices.Contains(granted, scope) {
			found.Problems = append(found.Problems, "The bot lacks the scope "+scope+": "+scopeFix+".")
		}
	}
	if b.options.AppToken != "" {
		_, _, err = b.api.StartSocketModeContext(ctx) // The address expires if nobody connects to it.
	}
	return found, classify(err, appTokenFix)
}

// codeOf returns the name of Slack's refusal, or "".
func codeOf(err error) string {
	answer, _ := errors.AsType[slack.SlackErrorResponse](err)
	return answer.Err
}

// classify says whether a request can have taken effect. tokenFix mends the token that it used.
func classify(err error, tokenFix string) error {
	if limit, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &chat.RetryError{After: limit.RetryAfter, Err: err}
	}
	answer, _ := errors.AsType[slack.SlackErrorResponse](err)
	switch answer.Err {
	case "", "internal_error", "fatal_error":
		// Slack says of these errors that a part of the call may have succeeded.
		return err
	case "ratelimited", "rate_limited", "service_unavailable", "request_timeout", "team_added_to_org":
		return &chat.RetryError{Err: err}
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type":
		// Replies wait until the owner has replaced the token.
		return &chat.RetryError{After: 5 * time.Minute, Err: fmt.Errorf("%w; %s", err, tokenFix)}
	case "missing_scope":
		err = fmt.Errorf("%w %s; %s", err, answer.Needed, scopeFix)
	case "not_in_channel", "channel_not_found":
		err = fmt.Errorf("%w; invite the bot to that channel with /invite", err)
	}
	return &chat.PermanentError{Err: err}
}
