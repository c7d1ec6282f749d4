package irc

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/chela-agent/chela/internal/channel"
)

// minPassword puts guessing out of reach, so that nobody has to be locked out for it.
const minPassword = 16

// isLogin deals with a direct message that logs in, or tries to. Such a one goes no further, so
// that a mistyped password reaches no model.
func (r *listener) isLogin(l *line, text string) bool {
	verb, rest, _ := strings.Cut(text, " ")
	name, password, _ := strings.Cut(strings.TrimSpace(rest), " ")
	name, password = lower(name), strings.TrimSpace(password)
	want, known := r.bot.logins[name]
	if lower(strings.TrimPrefix(verb, "/")) != "login" || !known {
		return false
	}
	switch {
	case subtle.ConstantTimeCompare([]byte(password), []byte(want)) != 1:
		r.bot.link.Log.Warn("a login on IRC has failed", "name", name, "from", l.Source)
		r.tell(l.Nick(), r.howToProve())
	case !r.roster.logIn(l.Source, loginPrefix+name+r.bot.network):
		r.tell(l.Nick(), "Join a channel that I am in, and log in again. Only there can I see when your nick passes to someone else.")
	default:
		r.tell(l.Nick(), "You are logged in as "+name+", for as long as we share a channel.")
		r.bot.returned(loginPrefix + name + r.bot.network)
	}
	return true
}

// howToProve is the answer both to a stranger and to a wrong password.
func (r *listener) howToProve() string {
	var ways []string
	if r.caps["account-tag"] {
		ways = append(ways, "identify to your account with NickServ")
	}
	if len(r.bot.logins) > 0 || len(ways) == 0 {
		ways = append(ways, "send me: login NAME PASSWORD")
	}
	return "I have not read that, since I do not know who you are. First " + strings.Join(ways, ", or ")
}

// Guide implements [channel.Guide]. It makes the owner a login, if they ask for one or the server has no accounts.
func (b *Bot) Guide(ctx context.Context, s *channel.Setup) error {
	// An owner whom a further account inherits is one of another network.
	if s.Owner == "" && (!s.Owned || b.network != "") {
		session, err := b.connect(ctx)
		if err != nil {
			return err
		}
		session.quit()
		if session.caps["account-tag"] || len(b.logins) > 0 {
			return nil
		}
		name, err := s.Ask("This server does not say who writes, so you will log in to the bot. Your name for that: ")
		if errors.Is(err, io.EOF) {
			return errors.New("this server does not say who writes; give --owner login:NAME to get a password")
		} else if err != nil {
			return err
		}
		s.Owner = loginPrefix + name
	}
	s.Owner = lower(s.Owner)
	if s.Owner != "" && !IsIdentity(s.Owner) {
		return fmt.Errorf("%q could be anyone, since a nick proves nothing; write account:NAME or login:NAME", s.Owner)
	}
	person := strings.TrimSuffix(s.Owner, b.network)
	if person != "" {
		s.Owner = person + b.network
	}
	name, isLogin := strings.CutPrefix(person, loginPrefix)
	if !isLogin || b.logins[name] != "" {
		return nil
	}
	key, password := "logins."+name, lower(rand.Text())
	s.Values[key], s.Secrets = password, append(s.Secrets, channel.Field{Key: key, Var: "IRC_LOGIN_" + strings.ToUpper(name)})
	room := "#" + b.config.Nick
	if len(b.config.Channels) == 0 {
		s.Values["channels"] = fmt.Sprintf("[%q]", room)
	} else {
		room = b.config.Channels[0]
	}
	s.Say(fmt.Sprintf("Once this is saved and Chela runs, log in with:\n  /join %s\n  /msg %s login %s %s", room, b.config.Nick, name, password))
	return nil
}
