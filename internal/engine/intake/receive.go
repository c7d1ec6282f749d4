package intake

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Receive takes a message from a chat. A stranger's never reaches a model.
func (in *Intake) Receive(ctx context.Context, account *channel.Account, m chat.Message) error {
	if m.Bot && !account.Access.AllowBots {
		in.Ignored(m, "the sender is a bot; see `allowBots`")
		return nil
	}
	if m.Group {
		ids, err := account.GroupIDs(in.DB.Reader, m.Address.Chat)
		if err != nil {
			return err
		}
		m.Address.Chat = ids[0]
		m.Mentioned = account.Continues(m) || m.Mentioned
	}
	req, err := in.Route(in.DB.Reader, account, m)
	var taken bool
	for _, receive := range in.Receivers {
		if err == nil && !taken {
			taken, err = receive(m, req)
		}
	}
	switch {
	case err != nil || taken:
		return err
	case req.Role == "":
		return in.turnAway(account, m)
	case account.Looping(m):
		in.Ignored(m, fmt.Sprintf("bots have had %d answers in a row; a person must speak first", channel.MaxBotTurns))
		return nil
	case len(m.Unread) > 0 && strings.TrimSpace(m.Text+m.Embedded) == "" && len(m.Attachments) == 0:
		return in.refuse(req, cannotRead(m.Unread))
	}
	if taken, err := in.intercept(ctx, req, m, account.Channel); taken || err != nil {
		return err
	}
	m.Embedded = in.Secrets.Redact(m.Embedded)
	if m.Quote != nil { // Its keys are not the sender's to keep, and none must be cut in two.
		quote := *m.Quote
		quote.Text = in.Secrets.Redact(quote.Text)
		m.Quote = &quote
	}
	compose(req, account, m)
	if err := in.traceQuote(req, m.Quote); err != nil {
		return err
	}
	if m.Group && req.Text == "" && len(req.Attachments) == 0 {
		req.Text = "(They mention you, and say no more.)"
	}
	err = in.Submit(ctx, req)
	if refusal, ok := errors.AsType[turn.Notice](err); ok {
		return in.refuse(req, refusal)
	}
	if err == nil && m.Group && m.Title != "" {
		err = in.noteTitle(req.Session, textfile.Excerpt(m.Title, maxTitleBytes))
	}
	return err
}

const maxTitleBytes = 120

// noteTitle keeps a group's name with its session. One that has none yet gets it with the next message.
func (in *Intake) noteTitle(key turn.SessionKey, title string) error {
	if session, err := in.DB.Session(key); err != nil || session.Title() == title || !key.IsGroup() {
		return nil //nolint:nilerr // The message has been taken, and matters more than the name.
	}
	return in.DB.UpdateUnsynced(func(tx *store.Tx) error { return tx.SetTitle(key, title) })
}

// refuse answers a message without a turn. An error would bring the same message back for ever.
func (in *Intake) refuse(req *turn.Request, why turn.Notice) error {
	return in.DB.Update(func(tx *store.Tx) error {
		if seen, err := tx.Seen(req.Run()); seen || err != nil {
			return err
		}
		return tx.Answer(req, turn.Failed, why.Explain())
	})
}

func cannotRead(kinds []string) turn.Notice {
	named := markdown.Literal(textfile.Excerpt(strings.Join(kinds, ", "), 200))
	return turn.Notice(fmt.Sprintf("I cannot read this kind of message (%s). Send it as text, a picture or a file.", named))
}

func (in *Intake) turnAway(account *channel.Account, m chat.Message) error {
	if m.Group && m.Mentioned {
		in.Ignored(m, "the group or its sender "+m.Sender.ID+" is not let in; see `groups` and `groupAllowFrom`")
		in.Log.Info("ignored a group message: list the group in `groups`, and let the sender in", "channel", account.Service, "group", m.Address.Chat, "sender", m.Sender.ID)
		return nil
	}
	if m.Group {
		in.Ignored(m, "the bot was not mentioned, or the group or sender is not let in; see `groups` and `groupPolicy`")
		m.Mentioned = true
		role, err := account.GroupRole(in.DB.Reader, m)
		if role != "" { // Only those who would have been heard are overheard.
			m.Text, m.Embedded = in.Secrets.Redact(m.Text), in.Secrets.Redact(m.Embedded)
			account.Overhear(m)
		}
		return err
	}
	in.Log.Info("turned a stranger away", "channel", account.Service, "sender", m.Sender.ID, "dmPolicy", account.Access.Policy)
	if account.Access.Policy != channel.PairingPolicy || m.Bot {
		in.Ignored(m, fmt.Sprintf("dmPolicy %q does not let the sender %s in", account.Access.Policy, m.Sender.ID))
		return nil
	}
	in.Ignored(m, "the sender "+m.Sender.ID+" is not paired; see `chela pairing list`")
	return in.DB.Update(func(tx *store.Tx) error { return channel.OfferPairing(tx, m) })
}
