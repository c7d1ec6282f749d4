package chela

import (
	"context"
	"io"
	"time"
)

// A Place is a chat, or a thread of it.
type Place struct {
	_            incomparable
	Chat, Thread string
}

// A FileSender is a [Channel] that can send files.
type FileSender interface {
	// SendFile is tried again as [Channel.Send] is. The chat is told of an [ErrUndeliverable].
	SendFile(ctx context.Context, file OutgoingFile) error
}

// An OutgoingFile is a file for a chat.
type OutgoingFile struct {
	_            incomparable
	Chat, Thread string
	Name, MIME   string
	Data         []byte
	// Voice, unless it is zero, says that the file is a voice message in Ogg Opus, and how long it plays.
	Voice time.Duration
	// Key is the same on every attempt at the file.
	Key string
}

// A FileFetcher is a [Channel] whose attachments have a Ref.
type FileFetcher interface {
	// FetchFile is called only for a sender who is let in, and maybe after a restart.
	FetchFile(ctx context.Context, file Attachment) (io.ReadCloser, error)
}

// A ButtonSender is a [Channel] that shows [Outgoing.Buttons]. On any other, people pick an option by its number.
type ButtonSender interface {
	// ShowsButtons does nothing.
	ShowsButtons()
}

// A Button has a Command, which the channel passes on as a message from whoever presses it.
type Button struct {
	_              incomparable
	Label, Command string
}

// A Typist is a [Channel] that can show that a reply is being written.
type Typist interface {
	// ShowTyping shows the indicator for about five seconds.
	ShowTyping(ctx context.Context, at Place) error
}

// An Editor is a [Channel] that can revise what it has sent.
type Editor interface {
	// SendEditable is called in place of [Channel.Send], and returns the message's handle.
	SendEditable(ctx context.Context, m Outgoing) (handle string, err error)
	// EditMessage replaces a message's text and buttons. An edit that changes nothing succeeds, and
	// one of a message that is gone is an [ErrUndeliverable].
	EditMessage(ctx context.Context, handle string, m Outgoing) error
	DeleteMessage(ctx context.Context, at Place, handle string) error
}

// A Previewer is an [Editor] whose service takes many edits, and so shows a slow reply as it grows.
type Previewer interface {
	Editor
	// EditPause is the time that the service wants between edits in a chat. It is asked once.
	EditPause() time.Duration
}

// A Reactor is a [Channel] that can put an emoji on a message.
type Reactor interface {
	// SetReaction adds the bot's reaction, or removes it. Doing either twice succeeds.
	SetReaction(ctx context.Context, at Place, handle, emoji string, remove bool) error
}
