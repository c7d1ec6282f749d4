package irc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
)

const (
	// nickKey holds the nick under which an account has last written.
	nickKey = "nick of "
	// awayPause is the time between looks for someone who is away. Their return ends it.
	awayPause = 2 * time.Minute
)

// A question collects the replies to some commands. A ping follows them, whose answer shows that
// the server has dealt with all.
type question struct {
	token   string
	replies []line
	done    chan struct{}
}

// hear reports whether a line has ended the question.
func (q *question) hear(l *line) (ended bool) {
	if l.Command == "PONG" && l.text() == q.token {
		close(q.done)
		return true
	}
	// Replies are numbers, which only a server sends.
	if l.Command[0] <= '9' {
		q.replies = append(q.replies, *l)
	}
	return false
}

// inTurn runs f when nobody else writes and so many commands can go at once.
func (s *session) inTurn(ctx context.Context, commands int, f func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return &chat.RetryError{Err: ctx.Err()}
	}
	if err := s.makeRoom(ctx, commands); err != nil {
		return &chat.RetryError{Err: err}
	}
	select {
	case <-s.ended:
		return errOffline()
	default:
		return f()
	}
}

func errOffline() error { return &chat.RetryError{Err: errors.New("the bot is not connected to IRC")} }

// ask writes lines and returns the replies to them. The caller has the turn. If it gives up, the
// connection ends, since late replies would pass for those to the next question.
func (s *session) ask(ctx context.Context, lines ...line) ([]line, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	q := &question{token: rand.Text(), done: make(chan struct{})}
	s.asked.Store(q)
	defer s.asked.Store(nil)
	if err := s.write(append(lines, command("PING", q.token))...); err != nil {
		return nil, err
	}
	select {
	case <-q.done:
		return q.replies, nil
	case <-s.ended:
	case <-ctx.Done():
		_ = s.Close()
	}
	return nil, errors.New("the IRC server has not answered")
}

// Send implements [chat.Channel].
func (b *Bot) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	s := b.live.Load()
	if s == nil {
		return "", errOffline()
	}
	text := chunk.Markup
	if chunk.Repeat {
		text = chat.RepeatNote + text
	}
	if len(chunk.Buttons) > 0 && strings.Contains(text, chunk.Buttons[0].Command) {
		text += fmt.Sprintf("\nBegin with \"%s: \", or your client keeps the command to itself.", s.roster.ownNick())
	}
	texts, id := wrap(text), lower(to.Chat)
	// The wait for room comes before the look at who has the nick, so that nothing lies between that and the text.
	return "", s.inTurn(ctx, min(burst, len(texts)+3), func() error {
		target, err := s.target(ctx, id)
		if err != nil {
			return err
		}
		if err := s.deliver(ctx, target, texts, string(chunk.ReplyTo)); err != nil {
			return err
		}
		if nick, _ := s.roster.whoHas(id); strings.HasPrefix(id, loginPrefix) && nick == "" {
			return errors.New(id + " has left as the reply was on its way")
		}
		return nil
	})
}

// target returns where a chat is at this moment.
func (s *session) target(ctx context.Context, id string) (string, error) {
	var nick, userHost string
	switch {
	case isChannel(id):
		return id, s.requireChannel(id)
	case !strings.HasSuffix(id, s.bot.network):
		return "", refused("that is nobody on this network, where each id ends with " + s.bot.network)
	case strings.HasPrefix(id, loginPrefix):
		nick, userHost = s.roster.whoHas(id)
	case strings.HasPrefix(id, accountPrefix):
		var err error
		if nick, userHost, err = s.findAccount(ctx, id); err != nil {
			return "", &chat.RetryError{Err: err}
		}
	default:
		return "", refused("a nick may be anyone, so Chela writes only to a #channel, account:NAME or login:NAME")
	}
	if nick == "" {
		return "", &chat.RetryError{After: awayPause, Err: errors.New(id + " is not on IRC, or has not proved who they are")}
	}
	if s.has("RFC2812") {
		// Such a server itself checks that the nick has not passed to someone from elsewhere.
		return nick + "!" + userHost, nil
	}
	return nick, nil
}

func (s *session) requireChannel(name string) error {
	switch {
	case s.roster.isIn(name):
		return nil
	case slices.ContainsFunc(s.bot.config.Channels, func(entry string) bool { return s.roster.fold(strings.Fields(entry)[0]) == s.roster.fold(name) }):
		return &chat.RetryError{After: awayPause, Err: errors.New("the bot is not yet in " + name)}
	}
	return refused("the bot is not in that channel; list it in channels.irc.channels")
}

// findAccount asks the server whether the account is behind its last nick, or else the nick of its name.
func (s *session) findAccount(ctx context.Context, id string) (nick, userHost string, err error) {
	last, err := s.bot.link.State.Get(nickKey + id)
	if err != nil {
		return "", "", err
	}
	account := strings.TrimSuffix(strings.TrimPrefix(id, accountPrefix), s.bot.network)
	for _, nick := range slices.Compact([]string{lower(cmp.Or(last, account)), account}) {
		if strings.ContainsAny(nick, " ,*?:") || nick == "" {
			continue
		}
		about := func(l *line) bool { return s.roster.fold(l.param(1)) == s.roster.fold(nick) }
		replies, err := s.ask(ctx, command("WHOIS", nick))
		if err != nil {
			return "", "", err
		}
		var proved bool
		for _, l := range replies {
			if l.Command == "311" && about(&l) {
				userHost = l.param(2) + "@" + l.param(3)
			}
			proved = proved || l.Command == "330" && about(&l) && lower(l.param(2)) == account
		}
		if proved {
			return nick, userHost, nil
		}
	}
	return "", "", nil
}

// deliver sends some lines, and fails if the server has refused any.
func (s *session) deliver(ctx context.Context, target string, texts []string, replyTo string) error {
	var lines []line
	for i, text := range texts {
		l := command("PRIVMSG", target, text)
		if i == 0 && replyTo != "" && len(replyTo) <= maxHandleBytes && s.caps["message-tags"] {
			l.SetTag("+draft/reply", replyTo)
		}
		lines = append(lines, l)
	}
	replies, err := s.ask(ctx, lines...)
	if err != nil {
		return err
	}
	nick, _, _ := strings.Cut(target, "!")
	var failures []line
	for _, l := range replies {
		about, _, _ := strings.Cut(l.param(1), "!")
		if strings.ContainsRune("457", rune(l.Command[0])) && s.roster.fold(about) == s.roster.fold(nick) {
			failures = append(failures, l)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	err = fmt.Errorf("the IRC server says of %s: %.200q", nick, failures[0].text())
	gone := failures[0].Command == "401" || isChannel(target) && !s.roster.isIn(target)
	switch {
	case !gone:
		return &chat.PermanentError{Err: err}
	case len(failures) < len(texts):
		// Some of the lines have arrived.
		return err
	}
	return &chat.RetryError{After: awayPause, Err: err}
}
