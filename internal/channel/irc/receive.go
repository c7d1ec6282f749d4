package irc

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	// upkeepPause is the time between pings, and between attempts at the nick and the channels.
	upkeepPause = 2 * time.Minute
	// queuedMessages may wait while one cannot be stored.
	queuedMessages = 1024
	// queuedNotices may wait for their turn. Further ones are dropped, so that strangers cannot make the bot flood.
	queuedNotices = 4
)

// Listen implements [chat.Channel].
func (b *Bot) Listen(ctx context.Context, receive chat.Receiver) error {
	for _, problem := range b.config.unproven() {
		b.link.Log.Warn("channels.irc: " + problem)
	}
	s, err := b.connect(ctx)
	if err != nil {
		return err
	}
	b.live.Store(s)
	defer b.live.Store(nil)
	messages, notices := make(chan chat.Message, queuedMessages), make(chan line, queuedNotices)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(messages)
		defer close(s.ended)
		return (&listener{session: s, messages: messages, notices: notices}).listen(ctx)
	})
	group.Go(func() (err error) {
		// IRC sends nothing twice, so what has been read is stored also when the connection ends.
		for m := range messages {
			err = cmp.Or(err, channel.Insist(ctx, b.link.Log, func(ctx context.Context) error { return b.store(ctx, m, receive) }))
		}
		return err
	})
	group.Go(func() error { return s.keepUp(ctx) })
	group.Go(func() error { return s.sendNotices(ctx, notices) })
	group.Go(func() error {
		<-ctx.Done()
		s.quit()
		return ctx.Err()
	})
	return group.Wait()
}

// store remembers the nick of someone who writes to the bot with an account, so that it can write first.
func (b *Bot) store(ctx context.Context, m chat.Message, receive chat.Receiver) error {
	if strings.HasPrefix(m.Sender.ID, accountPrefix) && (m.Mentioned || !m.Group) {
		last, err := b.link.State.Get(nickKey + m.Sender.ID)
		if err == nil && last != m.Sender.Name {
			err = b.link.State.Set(nickKey+m.Sender.ID, m.Sender.Name)
		}
		if err != nil {
			return err
		}
		b.returned(m.Sender.ID)
	}
	return receive(ctx, m)
}

// keepUp takes the bot's nick and joins its channels, now and whenever it has lost them.
func (s *session) keepUp(ctx context.Context) error {
	var wanted []line
	if mode := s.features["BOT"]; mode != "" {
		wanted = append(wanted, command("MODE", s.roster.ownNick(), "+"+mode))
	}
	for {
		if !s.roster.isSelf(s.bot.config.Nick) {
			wanted = append(wanted, command("NICK", s.bot.config.Nick))
		}
		for _, entry := range s.bot.config.Channels {
			if nameAndKey := strings.Fields(entry); !s.roster.isIn(nameAndKey[0]) {
				wanted = append(wanted, command("JOIN", nameAndKey...))
			}
		}
		for _, l := range wanted {
			if err := s.inTurn(ctx, 1, func() error { return s.write(l) }); err != nil {
				return err
			}
		}
		if err := backoff.Sleep(ctx, upkeepPause); err != nil {
			return err
		}
		wanted = []line{command("PING", "chela")}
	}
}

func (s *session) sendNotices(ctx context.Context, notices <-chan line) error {
	for {
		select {
		case l := <-notices:
			// A connection that fails is noticed by its reader.
			_ = s.inTurn(ctx, 1, func() error { return s.write(l) })
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A listener reads a session. It waits for nothing but room among the messages.
type listener struct {
	*session
	messages chan<- chat.Message
	notices  chan<- line
}

func (r *listener) listen(ctx context.Context) error {
	for {
		_ = r.SetReadDeadline(time.Now().Add(upkeepPause + answerTimeout))
		l, err := r.read()
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		r.roster.update(&l)
		if q := r.asked.Load(); q != nil && q.hear(&l) {
			r.asked.CompareAndSwap(q, nil)
		}
		switch l.Command {
		case "PING":
			if err := r.write(command("PONG", l.text())); err != nil {
				return err
			}
		case "PRIVMSG":
			r.take(&l)
		case "JOIN":
			if r.roster.isSelf(l.Nick()) {
				r.bot.returned(lower(l.param(0)))
			}
		case "405", "471", "473", "474", "475", "477":
			r.bot.link.Log.Warn("cannot join an IRC channel", "channel", l.param(1), "why", l.text())
		}
	}
}

// tell sends a notice, which no bot answers, unless too many wait.
func (r *listener) tell(nick, text string) {
	select {
	case r.notices <- command("NOTICE", nick, text):
	default:
	}
}

// take translates a message. It passes over the history that a server replays in a batch, and what
// is for only some in a channel, since the reply would be for all.
func (r *listener) take(l *line) {
	nick, target := l.Nick(), l.param(0)
	group := r.roster.isIn(target)
	if !group && !r.roster.isSelf(target) || r.roster.isSelf(nick) || l.HasTag("batch") || !strings.Contains(l.Source, "!") {
		return
	}
	body := content(nick, l.param(1))
	if body.Empty() || !group && r.isLogin(l, body.Text) || r.showsPassword(l, body.Text, group) {
		return
	}
	id := r.roster.idOf(l.Source)
	if account := l.tag("account"); account != "" && !strings.Contains(account, "@") && r.caps["account-tag"] && !strings.HasPrefix(id, loginPrefix) {
		id = accountPrefix + lower(account) + r.bot.network
	}
	if !group && strings.HasPrefix(id, guestPrefix) {
		if !l.HasTag("bot") && r.bot.config.DMPolicy != "disabled" {
			r.tell(nick, r.howToProve())
		}
		return
	}
	m := chat.Message{
		ID: rand.Text(), Address: chat.Address{Chat: id}, Sender: chat.Sender{ID: id, Name: nick}, Group: group, Bot: l.HasTag("bot"), Time: time.Now(),
	}
	if msgid := l.tag("msgid"); len(msgid) <= maxHandleBytes {
		m.Handle = chat.MessageID(msgid)
	}
	body.Fill(&m)
	m.Text, m.Mentioned = addressed(m.Text, r.roster.ownNick(), r.bot.config.Nick)
	// A paste comes as a message for each line.
	m.Partial = !strings.HasPrefix(m.Text, "/")
	if group {
		m.Address.Chat = lower(target)
	}
	r.messages <- m
}
