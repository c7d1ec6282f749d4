// Package signal connects a number on Signal through signal-cli: one that Chela runs, or the
// HTTP daemon of one that runs elsewhere.
package signal

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/chela-agent/chela/internal/chat"
)

// options configure a [Bot].
type options struct {
	Number string
	// SelfChat limits the bot to the number's Note to Self.
	SelfChat bool
	// Listed are the people whom the config names.
	Listed     []string
	ChunkLimit int
	State      chat.State
	Log        *slog.Logger
}

// A Bot is a [chat.Channel] that edits, reacts, types and has files. Signal has no buttons.
type Bot struct {
	options options
	client  client
	people  people
}

// A client is a way to reach signal-cli.
type client interface {
	// call runs a method, and decodes its result unless that is nil.
	call(ctx context.Context, method string, p params, result any) error
	// listen runs prepare, which may make calls, and then passes each event to take. It does not
	// drop one that take refuses.
	listen(ctx context.Context, prepare func(context.Context), take func(context.Context, *event) error) error
	// open returns an attachment that signal-cli has downloaded.
	open(ctx context.Context, id string) (io.ReadCloser, error)
	check(ctx context.Context) error
}

const (
	callTimeout = time.Minute
	fileTimeout = 10 * time.Minute
	// maxEventBytes is far above the longest text, which is 64 KB.
	maxEventBytes = 8 << 20
)

// newBot returns a bot. It makes no request.
func newBot(o options, c client) *Bot {
	return &Bot{options: o, client: c, people: people{state: o.State}}
}

// Check implements [chat.Checker].
func (b *Bot) Check(ctx context.Context) (chat.Identity, error) {
	return chat.Identity{Name: b.options.Number}, b.client.check(ctx)
}

// Listen implements [chat.Channel].
func (b *Bot) Listen(ctx context.Context, receive chat.Receiver) error {
	return b.client.listen(ctx, b.lookUpListed, func(ctx context.Context, e *event) error { return b.take(ctx, e, receive) })
}

// Fetch implements [chat.Fetcher].
func (b *Bot) Fetch(ctx context.Context, file chat.Attachment) (io.ReadCloser, error) {
	return b.client.open(ctx, file.Ref)
}

func refused(why string) error { return &chat.PermanentError{Err: errors.New(why)} }
