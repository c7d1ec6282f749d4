// Package chat is the vocabulary between Chela and chat services.
package chat

import (
	"context"
	"time"
)

// An Address is a place where a conversation happens. Only the channel that
// made it interprets Chat and Thread.
type Address struct {
	Channel string `json:"channel,omitzero"`
	Account string `json:"account,omitzero"`
	Chat    string `json:"chat,omitzero"`
	Thread  string `json:"thread,omitzero"`
}

// DefaultAccount names the account of a channel that has only one.
const DefaultAccount = "default"

// A Sender is the author of a message. Rights follow the ID alone: the name is
// whatever its owner typed.
type Sender struct {
	ID   string `json:"id,omitzero"`
	Name string `json:"name,omitzero"`
}

// A Message is something that a person sent.
type Message struct {
	// ID is unique within the account and the same on every redelivery.
	ID      string
	Address Address
	Sender  Sender
	Group   bool
	// Space is the server or team that the chat is in, and Badges are the sender's roles there.
	Space  string
	Badges []string
	// Mentioned says that a group message is addressed to the bot.
	Mentioned bool
	// Forwarded says that someone other than the sender wrote the text.
	Forwarded bool
	Text      string
	Time      time.Time
}

// A Reply is Markdown on its way to a chat.
type Reply struct {
	Text    string   `json:"text"`
	Buttons []Button `json:"buttons,omitempty"`
}

// A Button sends Command as a message from whoever presses it.
type Button struct {
	Label   string `json:"label"`
	Command string `json:"command"`
}

// A Chunk is as much of a reply as fits in one message of a service.
type Chunk struct {
	// Markup is in the service's own format; Plain is for when it refuses that.
	Markup  string   `json:"markup"`
	Plain   string   `json:"plain"`
	Buttons []Button `json:"buttons,omitempty"`
	// Repeat says that an earlier attempt may have arrived. The channel marks the
	// message with [RepeatNote], unless its service removes duplicates.
	Repeat bool `json:"-"`
}

// ForwardedNote opens the text of a message that its sender did not write.
const ForwardedNote = "[forwarded] "

// RepeatNote opens a chunk that the reader may already have.
const RepeatNote = "(possible repeat)\n"

// A Receiver takes a message from a channel. It returns nil once the message is
// durable; only then may the channel acknowledge it to its service.
type Receiver func(context.Context, Message) error

// A Channel translates between Chela and one account on one chat service.
type Channel interface {
	// Listen passes messages to receive, in order, until ctx ends or something
	// fails. It is called again after any error but a [PermanentError].
	Listen(ctx context.Context, receive Receiver) error
	// Split renders Markdown as chunks that each leave room for [RepeatNote].
	Split(markdown string) []Chunk
	// Send posts one chunk. Calls for different chats run concurrently. An error
	// that is neither a [RetryError] nor a [PermanentError] means that the chunk
	// may or may not have arrived.
	Send(ctx context.Context, to Address, chunk Chunk) error
}

// A Typist is a [Channel] that can show that a reply is being written.
type Typist interface {
	// Typing shows the indicator for about five seconds.
	Typing(ctx context.Context, to Address) error
}

// A RetryError says that the service did not take a request, but may later.
type RetryError struct {
	// After is the pause that the service asked for, or zero.
	After time.Duration
	Err   error
}

func (e *RetryError) Error() string { return e.Err.Error() }
func (e *RetryError) Unwrap() error { return e.Err }

// A PermanentError says that repeating a request cannot help.
type PermanentError struct{ Err error }

func (e *PermanentError) Error() string { return e.Err.Error() }
func (e *PermanentError) Unwrap() error { return e.Err }
