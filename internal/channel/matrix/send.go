package matrix

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// maxEncoded lets the markup and the plain text, as JSON and then encrypted, fit an event's 65,536 bytes.
const maxEncoded = 20000

// Split implements [chat.Channel].
func (b *Bot) Split(source string) []chat.Chunk {
	format := markdown.HTML()
	format.Limit, format.MarkupCounts = maxEncoded, true
	format.Length = func(text string) int {
		encoded, _ := json.Marshal(text) // The client library encodes it in the same way.
		return len(encoded)
	}
	return format.Split(source)
}

// textOf returns a chunk's message. Its empty list of mentions keeps "@room" from ringing.
func textOf(chunk chat.Chunk) *event.MessageEventContent {
	return &event.MessageEventContent{MsgType: event.MsgText, Body: chunk.Plain, Format: event.FormatHTML, FormattedBody: chunk.Markup, Mentions: &event.Mentions{}}
}

// writable returns a chat's room, unless that would take encryption which this build lacks.
func (b *Bot) writable(ctx context.Context, to chat.Address) (*room, error) {
	r, err := b.locate(ctx, to)
	if err != nil || encrypts || r.encryption == nil {
		return r, err
	}
	if err := b.notify(ctx, r, noEncryption, time.Now().UTC().Format(time.DateOnly)); err != nil {
		return nil, err
	}
	return nil, &chat.PermanentError{Err: errors.New("the room is encrypted, and this build cannot encrypt; use a release build")}
}

// Send implements [chat.Channel]. The homeserver removes repeats by their transaction id.
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	r, err := b.writable(ctx, to)
	if err != nil {
		return "", classify(err)
	}
	content := textOf(chunk)
	if room, quoted := locateMessage(chunk.ReplyTo); room == r.id {
		content.GetRelatesTo().SetReplyTo(quoted)
	}
	sent, err := b.postIn(ctx, r, to.Thread, content, chunk.Key)
	return handleOf(r.id, sent), classify(err)
}

// postIn posts in a thread, or beside it if that is refused, as when it is in another room.
func (b *Bot) postIn(ctx context.Context, r *room, thread string, content *event.MessageEventContent, key string) (id.EventID, error) {
	if thread != "" {
		content.GetRelatesTo().SetThread(id.EventID(thread), id.EventID(thread))
		if sent, err := b.post(ctx, r, content, key); !refused(err) {
			return sent, err
		}
		content.RelatesTo = nil
	}
	return b.post(ctx, r, content, key)
}

func (b *Bot) post(ctx context.Context, r *room, message *event.MessageEventContent, key string) (_ id.EventID, err error) {
	kind, content := event.EventMessage, &event.Content{Parsed: message, Raw: map[string]any{automated: true}}
	if r.encryption != nil {
		sealed, err := b.keys.encrypt(ctx, r, content)
		if err != nil {
			return "", err
		}
		kind, content = event.EventEncrypted, &event.Content{Parsed: sealed}
	}
	sent, err := b.api.SendMessageEvent(ctx, r.id, kind, content, mautrix.ReqSendEvent{TransactionID: key})
	if err != nil {
		return "", err
	}
	return sent.EventID, nil
}

// Edit implements [chat.Editor].
func (b *Bot) Edit(ctx context.Context, to chat.Address, message chat.MessageID, chunk chat.Chunk) error {
	roomID, eventID := locateMessage(message)
	r, err := b.writable(ctx, to)
	if err != nil {
		return classify(err)
	} else if r.id != roomID {
		return &chat.PermanentError{Err: errors.New("the chat has moved to another room")}
	}
	// A server takes the edit of a deleted message, but nobody would see it.
	original, err := b.api.GetEvent(ctx, r.id, eventID)
	if err != nil {
		return classify(err)
	} else if original.Unsigned.RedactedBecause != nil {
		return &chat.PermanentError{Err: errors.New("the message was deleted")}
	}
	_, err = b.post(ctx, r, &event.MessageEventContent{
		MsgType: event.MsgText, Body: "* " + textfile.Excerpt(chunk.Plain, 1000), Mentions: &event.Mentions{},
		NewContent: textOf(chunk), RelatesTo: (&event.RelatesTo{}).SetReplace(original.ID),
	}, "")
	return classify(err)
}

// Delete implements [chat.Editor].
func (b *Bot) Delete(ctx context.Context, _ chat.Address, message chat.MessageID) error {
	roomID, eventID := locateMessage(message)
	err := b.identify(ctx)
	if err == nil {
		_, err = b.api.RedactEvent(ctx, roomID, eventID)
	}
	return classify(err)
}

// EditPause implements [chat.Previewer]. Synapse by default allows a user an event every five seconds.
func (b *Bot) EditPause(chat.Address) time.Duration { return 5 * time.Second }

// Typing implements [chat.Typist].
func (b *Bot) Typing(ctx context.Context, to chat.Address) error {
	r, err := b.locate(ctx, to)
	if err == nil {
		_, err = b.api.UserTyping(ctx, r.id, true, 5*time.Second)
	}
	return classify(err)
}
