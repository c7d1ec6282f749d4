package plugin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// A ChannelOffer is a channel that a plugin has registered, with what it can do.
type ChannelOffer struct {
	ID          string  `json:"id"`
	MaxLength   int     `json:"maxLength"`
	Buttons     bool    `json:"buttons"`
	Uploads     bool    `json:"uploads"`
	Fetches     bool    `json:"fetches"`
	Types       bool    `json:"types"`
	Edits       bool    `json:"edits"`
	Deletes     bool    `json:"deletes"`
	Reacts      bool    `json:"reacts"`
	EditPauseMs float64 `json:"editPauseMs"`
}

// A Channel is a chat service that a plugin translates for. It is [chat.Selective].
type Channel struct {
	markdown.Format
	channel.Abilities
	host *Host
	ref  ref
}

// Channel returns one of a plugin's channels.
func (h *Host) Channel(plugin string, o ChannelOffer) *Channel {
	return &Channel{host: h, ref: ref{plugin, o.ID}, Format: markdown.Unstyled(o.MaxLength), Abilities: channel.Abilities{
		Buttons: o.Buttons, Uploads: o.Uploads, Fetches: o.Fetches, Types: o.Types, Edits: o.Edits && o.Deletes, Reacts: o.Reacts,
		PreviewPause: milliseconds(o.EditPauseMs),
	}}
}

func milliseconds(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }

// Listen implements [chat.Channel].
func (c *Channel) Listen(ctx context.Context, receive chat.Receiver) error {
	c.host.receivers.Store(c.ref.Name, &receive)
	defer c.host.receivers.CompareAndDelete(c.ref.Name, &receive)
	return cmp.Or(classify(c.host.call(ctx, "listen", c.ref, nil)), errors.New("the plugin's listen has returned"))
}

// classify gives what a channel has thrown the type by which the outbox knows what to do.
func classify(err error) error {
	thrown, ok := errors.AsType[*thrownError](err)
	var detail struct {
		RetryAfterMs *float64 `json:"retryAfterMs"`
	}
	switch {
	case ok && thrown.Code == jsonrpc.PermanentFailure:
		return &chat.PermanentError{Err: err}
	case ok && codec.Unmarshal(thrown.Data, &detail) == nil && detail.RetryAfterMs != nil:
		return &chat.RetryError{After: milliseconds(*detail.RetryAfterMs), Err: err}
	}
	return err
}

// A channelCall has the argument of one of a channel's functions.
type channelCall struct {
	ref
	Message any `json:"message"`
	// Transfer names the file that goes with it.
	Transfer string `json:"transfer,omitzero"`
}

func (c *Channel) call(ctx context.Context, method string, call channelCall, result any) error {
	if down := c.host.Trouble(); down != nil {
		return &chat.RetryError{Err: down}
	}
	call.ref = c.ref
	limit := callTime
	if call.Transfer != "" {
		limit = fileTime
	}
	return classify(c.host.callWithin(ctx, limit, method, call, result))
}

type place struct {
	Chat   string         `json:"chat"`
	Thread string         `json:"thread"`
	Handle chat.MessageID `json:"handle,omitzero"`
}

type outgoing struct {
	place
	Text    string         `json:"text"`
	Key     string         `json:"key"`
	ReplyTo chat.MessageID `json:"replyTo,omitzero"`
	Buttons []chat.Button  `json:"buttons,omitempty"`
}

func (c *Channel) outgoing(to chat.Address, id chat.MessageID, chunk chat.Chunk) channelCall {
	m := outgoing{place: place{to.Chat, to.Thread, id}, Text: chunk.Plain, Key: chunk.Key, ReplyTo: chunk.ReplyTo}
	if chunk.Repeat {
		m.Text = chat.RepeatNote + m.Text
	}
	if c.Buttons {
		m.Buttons = chunk.Buttons
	}
	return channelCall{Message: m}
}

// Send implements [chat.Channel].
func (c *Channel) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (id chat.MessageID, err error) {
	err = c.call(ctx, "send", c.outgoing(to, "", chunk), &id)
	return channel.UsableHandle(id), err
}

// Edit implements [chat.Editor].
func (c *Channel) Edit(ctx context.Context, to chat.Address, id chat.MessageID, chunk chat.Chunk) error {
	return c.call(ctx, "editMessage", c.outgoing(to, id, chunk), nil)
}

// Delete implements [chat.Editor].
func (c *Channel) Delete(ctx context.Context, to chat.Address, id chat.MessageID) error {
	return c.call(ctx, "deleteMessage", channelCall{Message: place{to.Chat, to.Thread, id}}, nil)
}

// Typing implements [chat.Typist].
func (c *Channel) Typing(ctx context.Context, to chat.Address) error {
	return c.call(ctx, "showTyping", channelCall{Message: place{Chat: to.Chat, Thread: to.Thread}}, nil)
}

// React implements [chat.Reactor].
func (c *Channel) React(ctx context.Context, to chat.Address, id chat.MessageID, emoji string, remove bool) error {
	return c.call(ctx, "setReaction", channelCall{Message: struct {
		place
		Emoji  string `json:"emoji"`
		Remove bool   `json:"remove"`
	}{place{to.Chat, to.Thread, id}, emoji, remove}}, nil)
}
