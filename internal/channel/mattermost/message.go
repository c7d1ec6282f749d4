package mattermost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/channel/backlog"
	"github.com/chela-agent/chela/internal/chat"
)

// handle names a post with the thread that it is in, which a reply to it must join.
func handle(p *post) chat.MessageID { return chat.MessageID(chat.Join("/", p.ID, p.Root)) }

// take translates a post, unless it is the bot's or one of the server's notices.
func (b *Bot) take(ctx context.Context, p *post, edited bool, receive chat.Receiver) error {
	self, err := b.self(ctx)
	if err != nil {
		return untried(err)
	}
	// Pinning a post counts as a change of it too.
	stale := edited && p.Edited < time.Now().Add(-time.Hour).UnixMilli()
	if p.User == self.ID || p.Deleted != 0 || strings.HasPrefix(p.Type, "system_") || stale {
		return nil
	}
	m, err := b.from(ctx, p.Room, p.User)
	if isPermanent(err) {
		b.log.Warn("passed over a post in a Mattermost channel that the bot can no longer read", "channel", p.Room, "error", err)
		return nil
	} else if err != nil {
		return err
	}
	m.ID, m.Handle, m.Time, m.Address.Thread = p.ID, handle(p), time.UnixMilli(p.Created), p.Root
	if p.byProgram() && !m.Bot {
		// A webhook posts in the name of whoever has made it, and must not have their role.
		m.Bot, m.Sender.ID = true, "integration:"+p.User
	}
	text, mentioned := addressed(p.Text, self.Username)
	body, linked := p.body(text)
	if body.Empty() && !mentioned {
		body.Miss(cmp.Or(p.Type, "unknown"))
	}
	body.Fill(&m)
	m.Mentioned = mentioned && m.Group
	if edited {
		m.ID, m.Time, m.Edited, m.Attachments = fmt.Sprint(p.ID, ":edit:", p.Edited), time.UnixMilli(p.Edited), true, nil
	}
	if linked != nil {
		m.Quote = b.quote(ctx, linked, self)
	}
	if p.Root == "" {
		return receive(ctx, m)
	}
	return b.takeInThread(ctx, m, self, receive)
}

// from returns an empty message of a user's in a channel.
func (b *Bot) from(ctx context.Context, roomID, userID string) (m chat.Message, err error) {
	var r room
	var u user
	// The shared reading of history waits out rate limits, but would hide a refusal.
	var refused error
	err = backlog.Read(ctx, func() error {
		r, refused = b.room(ctx, roomID)
		return refused
	})
	if err = cmp.Or(err, refused); err != nil {
		return m, err
	}
	if err := backlog.Read(ctx, func() (err error) { u, err = b.user(ctx, userID); return err }); err != nil {
		return m, err
	}
	m = chat.Message{Address: chat.Address{Chat: roomID}, Sender: senderOf(u, userID), Group: true, Title: r.Title, Space: r.Team, Bot: u.Bot}
	if r.direct() {
		m.Address.Chat, m.Group, m.Title = userID, false, ""
		b.places.Store(userID, roomID)
	}
	return m, nil
}

func (b *Bot) user(ctx context.Context, id string) (user, error) {
	return lookUp[user](ctx, b.api, &b.users, "/users/"+id)
}

func senderOf(u user, id string) chat.Sender {
	return chat.Sender{ID: id, Name: cmp.Or(chat.Join(" ", u.FirstName, u.LastName), u.Username, id)}
}

// takeInThread quotes what a thread is about, the first time that the bot is addressed in it.
// A thread that hangs from a post of the bot's needs no mention.
func (b *Bot) takeInThread(ctx context.Context, m chat.Message, self user, receive chat.Receiver) error {
	var first post
	if err := backlog.Read(ctx, func() error { return b.api.get(ctx, "/posts/"+m.Address.Thread, &first) }); err != nil {
		return err
	}
	m.Mentioned = m.Mentioned || m.Group && first.User == self.ID
	if m.Group && !m.Mentioned || strings.HasPrefix(m.Text, "/") {
		return receive(ctx, m)
	}
	known, err := b.marks.Places()
	if err != nil {
		return err
	}
	// A direct chat has one conversation for all its threads, so each reply says which it is in.
	if m.Quote == nil && (!m.Group || !slices.Contains(known, m.Address.Thread)) {
		m.Quote = b.quote(ctx, &first, self)
	}
	if err := receive(ctx, m); err != nil || !m.Group {
		return err
	}
	return b.marks.Remember(m.Address.Thread)
}

func (b *Bot) quote(ctx context.Context, p *post, self user) *chat.Quote {
	if p.ID == "" {
		return &chat.Quote{}
	}
	author, _ := b.user(ctx, p.User) // The id will do for a name.
	q := &chat.Quote{Sender: senderOf(author, p.User), Handle: handle(p), Own: p.User == self.ID}
	q.Forwarded = !q.Own && p.byProgram()
	body, _ := p.body(p.Text)
	body.FillQuote(q)
	return q
}

var mention = lazy.Regexp(`\B@[\w.-]+`)

// addressed reports whether a text names the bot, and drops the name from its start. White space
// goes too, since a space is how one writes a command that Mattermost is not to run.
func addressed(text, self string) (string, bool) {
	text = strings.TrimSpace(text)
	for _, at := range mention().FindAllStringIndex(text, -1) {
		name := text[at[0]+1 : at[1]]
		if !strings.EqualFold(name, self) && !strings.EqualFold(strings.TrimRight(name, "."), self) {
			continue
		}
		if at[0] == 0 {
			text = strings.TrimLeft(text[at[1]:], ",: \u00a0\n")
		}
		return text, true
	}
	return text, false
}
