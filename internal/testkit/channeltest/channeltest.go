// Package channeltest is the contract of [chat.Channel] as tests. An adapter passes it by
// supplying a [Driver] for its fake or real server. What the shared layer builds on that
// contract is tested once, on a whole gateway.
package channeltest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// A Driver plays one person on a service. A function that is nil, or a [Feature] that it
// lacks, skips the tests that need it.
type Driver struct {
	// VoiceMessages says that the driver tells a voice message from a file.
	VoiceMessages bool
	// Connect makes the adapter anew, as a restart does.
	Connect func(chat.State) chat.Channel
	// Person is the [chat.Sender.ID] of whom the driver plays.
	Person string
	// Post sends the bot a message.
	Post func(Post)
	// Seen returns the bot's messages in a place, oldest first, as they stand now.
	Seen func(chat.Address) []Seen
	Has  Feature

	// Press presses a button of a message in the direct chat.
	Press func(message Seen, label string)
	// Reactions returns the bot's emojis on the person's post with this text.
	Reactions func(post string) []string
	// Throttle makes the service answer the next message with a request to pause.
	Throttle func(time.Duration)
	// Break drops the connection on which the bot listens.
	Break func()
}

// A Feature is something that a service may have.
type Feature int

// The features.
const (
	Groups Feature = 1 << iota
	Threads
	Quotes
	Edits
	Bots
	Files
	// Backlog is the keeping of messages that the bot has not taken.
	Backlog
	// Quoting is the bot's own quoting of a message, by [chat.Chunk.ReplyTo].
	Quoting
)

// A Post is a message to send.
type Post struct {
	Text string
	// Group puts it in the driver's group, and Thread in that group's one thread.
	Group, Thread bool
	// Mention puts the bot's name before the text.
	Mention bool
	// Bot makes a program its author.
	Bot bool
	// Quote makes it a reply to the person's earlier post with this text.
	Quote string
	// Edit makes it the new text of the earlier post with this text.
	Edit string
	File *chat.File
}

// Seen is a message of the bot's.
type Seen struct {
	// Text is what a reader sees, without markup.
	Text string
	// Quote is the text of the message that it quotes.
	Quote string
	// Buttons maps each label to what pressing it sends.
	Buttons map[string]string
	File    *chat.File
}

// Run runs the suite on the real clock, with a new driver for each test.
func Run(t *testing.T, driver func(*testing.T) Driver) {
	for _, c := range slices.Concat(receiving(), sending()) {
		t.Run(c.name, func(t *testing.T) { c.run(t, driver(t)) })
	}
}

// RunFake is [Run] on a fake clock, for a server on a network in memory.
func RunFake(t *testing.T, driver func(*testing.T) Driver) {
	for _, c := range slices.Concat(receiving(), sending()) {
		t.Run(c.name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { c.run(t, driver(t)) }) })
	}
}

type testCase struct {
	name  string
	needs Feature
	test  func(*harness)
}

func (c testCase) run(t *testing.T, d Driver) {
	if d.Has&c.needs != c.needs {
		t.Skip("the service lacks this")
	}
	r := &harness{T: t, Driver: d}
	r.start()
	defer func() { r.stop() }()
	// Once this has come, the adapter is connected and has a cursor.
	r.direct = r.hello().Address
	c.test(r)
}

// A harness is an adapter that listens as it does in a gateway.
type harness struct {
	*testing.T
	Driver
	state   channel.MemoryState
	channel chat.Channel
	stop    func()
	direct  chat.Address

	mu sync.Mutex
	// offered has every message, and taken those that were not refused.
	offered, taken []chat.Message
	refusing       bool
	failure        error
}

func (r *harness) start() {
	adapter := r.Connect(&r.state)
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			err := adapter.Listen(ctx, r.receive)
			r.locked(func() { r.failure = err })
			if _, permanent := errors.AsType[*chat.PermanentError](err); permanent {
				return
			}
			time.Sleep(pollPause)
		}
	}()
	r.channel, r.stop = adapter, func() {
		cancel()
		select {
		case <-done:
		case <-time.After(5 * time.Second):
			r.Error("Listen did not return within five seconds of its context's end")
		}
	}
}

func (r *harness) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *harness) receive(_ context.Context, m chat.Message) (err error) {
	r.locked(func() {
		r.offered = append(r.offered, m)
		if r.refusing {
			err = errors.New("the disk is full")
		} else {
			r.taken = append(r.taken, m)
		}
	})
	return err
}

const pollPause = 20 * time.Millisecond

func holdsWithin(limit time.Duration, holds func() bool) bool {
	for end := time.Now().Add(limit); !holds(); time.Sleep(pollPause) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

func (r *harness) await(what string, holds func() bool) {
	r.Helper()
	if !holdsWithin(time.Minute, holds) {
		r.locked(func() { r.Fatalf("waited in vain for %s; Listen last returned: %v", what, r.failure) })
	}
}

func (r *harness) find(list *[]chat.Message, text string) (m chat.Message, found bool) {
	r.locked(func() {
		if i := slices.IndexFunc(*list, func(m chat.Message) bool { return strings.Contains(m.Text, text) }); i >= 0 {
			m, found = (*list)[i], true
		}
	})
	return m, found
}

func (r *harness) message(list *[]chat.Message, text string) (m chat.Message) {
	r.Helper()
	r.await("the message "+text, func() (found bool) { m, found = r.find(list, text); return found })
	return m
}

// hello repeats itself, as an adapter's first start may pass over what came before it.
func (r *harness) hello() chat.Message {
	for range 30 {
		r.Post(Post{Text: "hello"})
		if holdsWithin(time.Second, func() bool { _, found := r.find(&r.taken, "hello"); return found }) {
			break
		}
	}
	return r.message(&r.taken, "hello")
}

// post returns what the adapter makes of a post.
func (r *harness) post(p Post) chat.Message {
	r.Helper()
	r.Post(p)
	return r.message(&r.taken, p.Text)
}

func (r *harness) seen(at chat.Address, n int) (seen []Seen) {
	r.Helper()
	r.await("the bot's messages", func() bool { seen = r.Seen(at); return len(seen) >= n })
	require.Len(r, seen, n)
	return seen
}

func capability[T any](r *harness) T {
	ability, ok := chat.As[T](r.channel)
	if !ok {
		r.Skip("the adapter lacks this")
	}
	return ability
}
