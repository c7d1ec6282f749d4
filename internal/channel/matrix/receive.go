package matrix

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/chat"
)

var errUnreadable = errors.New("cannot decrypt")

// open returns an event's message, which is nil if it holds none.
func (b *Bot) open(ctx context.Context, e *event.Event) (_ *message, err error) {
	if e.Unsigned.RedactedBecause != nil {
		return nil, nil
	}
	if e.StateKey != nil {
		return liveLocation(e), nil
	}
	e.Type.Class = event.MessageEventType
	_ = e.Content.ParseRaw(e.Type) // What is malformed is reported as unread.
	if e.Type == event.EventEncrypted {
		if e, err = b.keys.decrypt(ctx, e); err != nil {
			return nil, fmt.Errorf("%w: %w", errUnreadable, err)
		}
	}
	return messageIn(e), nil
}

// lookUp returns an earlier message. Its content is nil if it cannot be had.
func (b *Bot) lookUp(ctx context.Context, r *room, eventID id.EventID) (id.UserID, *message, error) {
	e, err := b.api.GetEvent(ctx, r.id, eventID)
	if refused(err) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	content, _ := b.open(ctx, e)
	if content != nil && e.Unsigned.Relations != nil {
		// A streamed reply is its last edit.
		if edit := e.Unsigned.Relations.GetLatestEdit(); edit != nil && edit.Sender == e.Sender {
			edit.RoomID = r.id
			if revised, _ := b.open(ctx, edit); revised != nil && revised.NewContent != nil {
				revised.NewContent.RelatesTo, content.MessageEventContent = content.RelatesTo, revised.NewContent
			}
		}
	}
	return e.Sender, content, nil
}

// take passes an event on, if it is someone else's message. It was first seen at since.
func (l *listener) take(ctx context.Context, e *event.Event, since time.Time) error {
	if e.Sender == l.me() {
		return nil
	}
	content, unreadable := l.open(ctx, e)
	if content == nil && unreadable == nil {
		return nil
	}
	if unreadable != nil && encrypts && time.Since(since) < keyWait && len(l.Locked) < maxWaiting {
		l.Locked = append(l.Locked, locked{e.RoomID, e.ID, since})
		return nil
	}
	r, err := l.rooms.get(ctx, e.RoomID)
	if refused(err) {
		// The bot has left the room.
		return nil
	} else if err != nil {
		return err
	}
	if unreadable != nil {
		return l.reportUnreadable(ctx, r, e, unreadable)
	}
	m := chat.Message{
		ID: e.ID.String(), Time: time.UnixMilli(e.Timestamp), Bot: content.byProgram, Group: !r.isWith(e.Sender),
		Sender: chat.Sender{ID: e.Sender.String(), Name: r.members[e.Sender]}, Address: chat.Address{Chat: r.id.String()},
		Handle: handleOf(r.id, cmp.Or(content.RelatesTo.GetReplaceID(), e.ID)),
	}
	if original := content.RelatesTo.GetReplaceID(); original != "" {
		author, before, err := l.lookUp(ctx, r, original)
		if before == nil || author != e.Sender || content.NewContent == nil {
			return err
		}
		m.Edited, content.MessageEventContent = true, content.NewContent
		content.RelatesTo, content.forwarded, content.author = before.RelatesTo, before.forwarded, before.author
	}
	m.Forwarded, m.Author = content.forwarded, content.author
	if err := l.fill(ctx, &m, r, content.MessageEventContent); err != nil {
		return err
	}
	if !m.Group {
		m.Address.Chat = m.Sender.ID
		m.Deletable = !m.Edited // Redacting an original would leave its edit.
		if err := l.set(l.directKey(e.Sender), r.id.String()); err != nil {
			return err
		}
	}
	return l.receive(ctx, m)
}

func (b *Bot) set(key, value string) error {
	if old, err := b.State.Get(key); err != nil || old == value {
		return err
	}
	return b.State.Set(key, value)
}

func (b *Bot) fill(ctx context.Context, m *chat.Message, r *room, content *event.MessageEventContent) error {
	m.Address.Thread = content.RelatesTo.GetThreadParent().String()
	body := bodyOf(content)
	body.Fill(m)
	if content.Mentions != nil {
		m.Mentioned = content.Mentions.Has(b.me())
	} else {
		// Older Matrix clients mention a user only by a link.
		m.Mentioned = strings.Contains(content.FormattedBody, "matrix.to/#/"+b.me().String()+`"`)
	}
	if rest, ok := cutName(m.Text, b.me().String()); ok {
		m.Text, m.Mentioned = rest, true
	} else if rest, ok := cutName(m.Text, cmp.Or(r.members[b.me()], b.me().Localpart())); ok && m.Mentioned {
		m.Text = rest
	}
	quoted := content.RelatesTo.GetNonFallbackReplyTo()
	if quoted == "" {
		return nil
	}
	author, original, err := b.lookUp(ctx, r, quoted)
	m.Quote = &chat.Quote{Sender: chat.Sender{ID: author.String(), Name: r.members[author]}, Handle: handleOf(r.id, quoted), Own: author == b.me()}
	m.Mentioned = m.Mentioned || m.Quote.Own
	if original != nil {
		body = bodyOf(original.MessageEventContent)
		body.FillQuote(m.Quote)
		m.Quote.Forwarded, m.Quote.Author = original.forwarded, original.author
	}
	return err
}

// cutName removes a name with which a text begins.
func cutName(text, name string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, name)
	if !ok {
		rest, ok = strings.CutPrefix(text, "@"+name)
	}
	return strings.TrimLeft(rest, ":, \n"), ok && (rest == "" || strings.ContainsAny(rest[:1], ":, \n"))
}

// reportUnreadable tells someone who is let in that their message cannot be read.
func (b *Bot) reportUnreadable(ctx context.Context, r *room, e *event.Event, cause error) error {
	b.Log.Warn("cannot read an encrypted Matrix message", "room", r.id, "sender", e.Sender, "error", cause)
	direct := r.isWith(e.Sender)
	if admitted, err := b.Admits(e.Sender.String(), r.id.String(), direct); !admitted {
		return err
	}
	text := noEncryption
	if encrypts {
		text = "I got no key for a message here, so I cannot read it. Allow encrypting to unverified sessions, send /discardsession, and write it again."
	}
	// Once an hour, and in a group once a day, so that two bots cannot keep each other going.
	period := time.Now().UTC().Format(time.DateOnly)
	if direct {
		period += time.Now().UTC().Format(" 15")
	}
	return b.notify(ctx, r, text, period)
}

// notify posts a notice without encryption, once in a period.
func (b *Bot) notify(ctx context.Context, r *room, text, period string) error {
	key := "notice " + r.id.String()
	if last, err := b.State.Get(key); err != nil || last == period {
		return err
	}
	notice := &event.MessageEventContent{MsgType: event.MsgNotice, Body: text, Mentions: &event.Mentions{}}
	_, err := b.api.SendMessageEvent(ctx, r.id, event.EventMessage, notice, mautrix.ReqSendEvent{TransactionID: fmt.Sprintf("%x", sha256.Sum256([]byte(key+period)))})
	if err != nil && !refused(err) {
		return err
	}
	return b.State.Set(key, period)
}
