package chela

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

// An ownChannel is a [Channel] as the engine knows one. Its abilities keep the engine from calling
// what the channel lacks.
type ownChannel struct {
	markdown.Format
	channel.Abilities
	channel Channel
}

func adapt(info ChannelInfo, c Channel) ownChannel {
	var can channel.Abilities
	_, can.Buttons = c.(ButtonSender)
	_, can.Uploads = c.(FileSender)
	_, can.Fetches = c.(FileFetcher)
	_, can.Types = c.(Typist)
	_, can.Edits = c.(Editor)
	_, can.Reacts = c.(Reactor)
	if previewer, ok := c.(Previewer); ok {
		can.PreviewPause = previewer.EditPause()
	}
	return ownChannel{markdown.Unstyled(info.MaxLength), can, c}
}

// classify gives a channel's error the type by which the engine knows what to do.
func classify(err error) error {
	if errors.Is(err, ErrUndeliverable) {
		return &chat.PermanentError{Err: err}
	} else if retry, ok := errors.AsType[*RetryError](err); ok {
		return &chat.RetryError{After: retry.After, Err: err}
	}
	return err
}

func (c ownChannel) Listen(ctx context.Context, receive chat.Receiver) error {
	return c.channel.Listen(ctx, func(in Incoming) error {
		if in.ID == "" || in.User == "" {
			return errors.New("an incoming message needs an ID and a User")
		}
		m := chat.Message{
			ID: in.ID, Address: chat.Address{Chat: cmp.Or(in.Group, in.User), Thread: in.Thread}, Sender: chat.Sender{ID: in.User, Name: in.UserName},
			Group: in.Group != "", Title: in.Title, Mentioned: in.Mentioned, Bot: in.Bot, Time: cmp.Or(in.Time, time.Now()),
			Handle: handleOf(in.Handle), Deletable: in.Deletable, Edited: in.Edited, Forwarded: in.Forwarded, Partial: in.Partial,
			Text: in.Text, Embedded: in.Embedded, Unread: in.Unread, Attachments: attachmentsOf(in.Attachments), Position: (*chat.Position)(in.Position),
		}
		if q := in.Quote; q != nil {
			m.Quote = &chat.Quote{
				Sender: chat.Sender{ID: q.User, Name: q.UserName}, Own: q.Own, Handle: handleOf(q.Handle), Text: q.Text, Attachments: attachmentsOf(q.Attachments),
			}
		}
		return receive(ctx, m)
	})
}

func handleOf(id string) chat.MessageID { return channel.UsableHandle(chat.MessageID(id)) }

func placeOf(at chat.Address) Place { return Place{Chat: at.Chat, Thread: at.Thread} }

func attachmentsOf(given []Attachment) (files []chat.Attachment) {
	for _, a := range given {
		files = append(files, chat.Attachment{Name: a.Name, MIME: a.MIME, Size: a.Size, Ref: a.Ref, Data: a.Data, Voice: a.Voice})
	}
	return files
}

func (c ownChannel) outgoing(to chat.Address, chunk chat.Chunk) Outgoing {
	m := Outgoing{Chat: to.Chat, Thread: to.Thread, Text: chunk.Plain, Key: chunk.Key, ReplyTo: string(chunk.ReplyTo)}
	if chunk.Repeat {
		m.Text = chat.RepeatNote + m.Text
	}
	if c.Buttons {
		for _, b := range chunk.Buttons {
			m.Buttons = append(m.Buttons, Button{Label: b.Label, Command: b.Command})
		}
	}
	return m
}

func (c ownChannel) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	if editor, ok := c.channel.(Editor); ok {
		id, err := editor.SendEditable(ctx, c.outgoing(to, chunk))
		return handleOf(id), classify(err)
	}
	return "", classify(c.channel.Send(ctx, c.outgoing(to, chunk)))
}

func (c ownChannel) Edit(ctx context.Context, to chat.Address, id chat.MessageID, chunk chat.Chunk) error {
	return classify(c.channel.(Editor).EditMessage(ctx, string(id), c.outgoing(to, chunk)))
}

func (c ownChannel) Delete(ctx context.Context, to chat.Address, id chat.MessageID) error {
	return classify(c.channel.(Editor).DeleteMessage(ctx, placeOf(to), string(id)))
}

func (c ownChannel) Typing(ctx context.Context, to chat.Address) error {
	return classify(c.channel.(Typist).ShowTyping(ctx, placeOf(to)))
}

func (c ownChannel) React(ctx context.Context, to chat.Address, id chat.MessageID, emoji string, remove bool) error {
	return classify(c.channel.(Reactor).SetReaction(ctx, placeOf(to), string(id), emoji, remove))
}

func (c ownChannel) Upload(ctx context.Context, to chat.Address, file chat.File, key string) error {
	return classify(c.channel.(FileSender).SendFile(ctx, OutgoingFile{
		Chat: to.Chat, Thread: to.Thread, Name: file.Name, MIME: file.MIME, Data: file.Data, Voice: time.Duration(file.VoiceMs) * time.Millisecond, Key: key,
	}))
}

func (c ownChannel) Fetch(ctx context.Context, file chat.Attachment) (io.ReadCloser, error) {
	return c.channel.(FileFetcher).FetchFile(ctx, Attachment{Name: file.Name, MIME: file.MIME, Size: file.Size, Ref: file.Ref, Voice: file.Voice})
}
