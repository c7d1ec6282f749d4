package chat

import (
	"context"
	"io"
	"net/http"
	"time"
)

// A Receiver takes a message from a channel. It returns nil once the message is
// durable; only then may the channel acknowledge it to its service, or move its cursor
// past it. A message that it has had before is ignored.
type Receiver func(context.Context, Message) error

// A Channel translates between Chela and one account on one chat service. Making one
// sends no request and starts no goroutine.
type Channel interface {
	// Listen passes messages to receive, in order, until ctx ends or something
	// fails, and leaves nothing running. It is called again after any error but a
	// [PermanentError].
	Listen(ctx context.Context, receive Receiver) error
	// Split renders Markdown as chunks that each leave room for [RepeatNote].
	Split(markdown string) []Chunk
	// Send posts one chunk, whether or not Listen runs. Calls for different chats run
	// concurrently. An error that is neither a [RetryError] nor a [PermanentError] means
	// that the chunk may or may not have arrived.
	Send(ctx context.Context, to Address, chunk Chunk) (MessageID, error)
}

// A State keeps an account's small values across restarts, such as the cursor from
// which it catches up.
type State interface {
	// Get returns "" for a key that was never set.
	Get(key string) (string, error)
	// Set returns once the value is durable.
	Set(key, value string) error
}

// Moves keeps the new ids that a service gives to an account's groups. An [Address] that a
// channel is given has a group's first id, and one that it passes on may have any.
type Moves interface {
	// Record returns once the move is durable. It may be called again for the same one.
	Record(from, to string) error
	// Latest returns the id that a chat has now.
	Latest(id string) (string, error)
}

// A Checker is a [Channel] that can try its credentials.
type Checker interface {
	// Check changes nothing. Its error names what is wrong, and the fix.
	Check(ctx context.Context) (Identity, error)
}

// An Identity is what a [Checker] found.
type Identity struct {
	// Name is how people find the bot, such as "@my_bot".
	Name string `json:"name"`
	// Problems each name a missing permission or intent, and where to grant it.
	Problems []string `json:"problems,omitempty"`
}

// A Typist is a [Channel] that can show that a reply is being written.
type Typist interface {
	// Typing shows the indicator for about five seconds.
	Typing(ctx context.Context, to Address) error
}

// An Editor is a [Channel] that can revise what it sent.
type Editor interface {
	// Edit replaces a message. An edit that changes nothing succeeds; one of a message
	// that is gone is a [PermanentError].
	Edit(ctx context.Context, to Address, id MessageID, chunk Chunk) error
	Delete(ctx context.Context, to Address, id MessageID) error
}

// A Previewer is an [Editor] whose service takes many edits without fuss, and so shows a slow reply
// as it grows. Other channels get each reply once, when it is complete.
type Previewer interface {
	Editor
	// EditPause is the time that the service wants between edits in a chat.
	EditPause(to Address) time.Duration
}

// A Reactor is a [Channel] that can put an emoji on a message, whoever wrote it.
type Reactor interface {
	// React adds the bot's reaction, or removes it. Doing either twice succeeds. An emoji that the
	// service does not take is a [PermanentError], and is then sent as a message.
	React(ctx context.Context, to Address, id MessageID, emoji string, remove bool) error
}

// A Streamer is a [Channel] whose clients draw a turn's progress themselves. The reply
// still comes by Send, after [Ended].
type Streamer interface {
	// Stream must not block. What a client misses is not sent again.
	Stream(to Address, p Progress)
}

// Progress is a glimpse of a turn.
type Progress struct {
	Kind ProgressKind
	// Text is the next piece of the reply, or a tool's arguments or result, shortened.
	Text string
	Tool string
}

// A ProgressKind says what [Progress] reports.
type ProgressKind string

// The kinds of progress.
const (
	Wrote ProgressKind = "text"
	// Restarted voids the text since the last tool.
	Restarted   ProgressKind = "restart"
	ToolStarted ProgressKind = "tool_start"
	ToolEnded   ProgressKind = "tool_end"
	Ended       ProgressKind = "end"
)

// A Fetcher is a [Channel] whose attachments have a [Attachment.Ref].
type Fetcher interface {
	// Fetch opens a file; the caller caps what it reads. The model is told the error.
	Fetch(ctx context.Context, file Attachment) (io.ReadCloser, error)
}

// An Uploader is a [Channel] that can send files.
type Uploader interface {
	// Upload is as [Channel.Send], and key is as [Chunk.Key]. The chat is told of a
	// [PermanentError], such as that the file is too large.
	Upload(ctx context.Context, to Address, file File, key string) error
}

// A Keypad is a [Channel] that shows [Chunk.Buttons]. On any other, people pick an option by its number.
type Keypad interface {
	// ShowsButtons does nothing.
	ShowsButtons()
}

// An Inviter is a [Channel] whose service has links that open a chat with the bot.
type Inviter interface {
	// InviteLink returns one that sends a code there. Opening it, as a preview does, sends nothing.
	InviteLink(ctx context.Context, code string) (string, error)
}

// A Menu is a [Channel] whose service offers commands as people type.
type Menu interface {
	// SetMenu is called when the commands have changed. It leaves out those that the
	// service cannot show.
	SetMenu(ctx context.Context, commands []Command) error
}

// A Command is an entry of a [Menu]. Its name has no slash.
type Command struct{ Name, Description string }

// A Webhook is a [Channel] that is called over HTTP, at /channels/SERVICE/ACCOUNT.
type Webhook interface {
	// ServeWebhook must authenticate the request itself, and cap what it reads. Unless the
	// channel is a [Host], it is called on any node, also one that does not listen.
	ServeWebhook(w http.ResponseWriter, r *http.Request, receive Receiver)
}

// A Host is a [Channel] whose people connect to it, and may be away.
type Host interface {
	// OnReturn sets what to call when someone connects: the pause that a [RetryError]
	// asked for in their chat is then over.
	OnReturn(func(chat string))
}

// A RetryError says that the service did not take a request, but may later.
type RetryError struct {
	// After is the pause that the service asked for, or zero.
	After time.Duration
	Err   error
}

func (e *RetryError) Error() string { return e.Err.Error() }
func (e *RetryError) Unwrap() error { return e.Err }

// An ElsewhereError says that an account needs something which this machine lacks and
// another node may have.
type ElsewhereError string

func (e ElsewhereError) Error() string { return string(e) }

// A PermanentError says that repeating a request cannot help.
type PermanentError struct{ Err error }

func (e *PermanentError) Error() string { return e.Err.Error() }
func (e *PermanentError) Unwrap() error { return e.Err }
