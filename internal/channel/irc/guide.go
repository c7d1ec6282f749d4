package irc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/chela-agent/chela/internal/channel"
)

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
		name, err := askLoginName(s)
		if err != nil {
			return err
		}
		s.Owner = loginPrefix + name
	}
	if s.Owner == "" {
		return nil
	}
	person, err := b.person(s.Owner)
	name, isLogin := strings.CutPrefix(person, loginPrefix)
	if err != nil || !isLogin || b.logins[name] != "" {
		return err
	}
	key, password := "logins."+name, lower(rand.Text())
	s.Values[key], s.Secrets = password, append(s.Secrets, channel.Field{Key: key, Var: "IRC_LOGIN_" + strings.ToUpper(name)})
	room, there := "#"+b.config.Nick, "In a channel, the bot answers only if `groups` lists it."
	if len(b.config.Channels) > 0 {
		room = b.config.Channels[0]
	} else if s.Values["channels"] = fmt.Sprintf("[%q]", room); len(b.config.Groups) == 0 {
		s.Values["groups"] = fmt.Sprintf(`{%q: {"requireMention": false}}`, room)
		there = "The bot also answers you in " + room + ", where anyone who joins can read along."
	}
	s.Say(fmt.Sprintf("Once this is saved and Chela runs, log in and write to it with:\n  /join %s\n  /msg %[2]s login %[3]s %[4]s\n  /msg %[2]s Hello\n%[5]s",
		room, b.config.Nick, name, password, there))
	return nil
}

func askLoginName(s *channel.Setup) (string, error) {
	for {
		name, err := s.Ask("This server does not say who writes, so you will log in to the bot. Your name for that: ")
		if errors.Is(err, io.EOF) {
			return "", errors.New("this server does not say who writes; give --owner login:NAME to get a password")
		} else if err != nil || loginPattern().MatchString(lower(name)) {
			return name, err
		}
		s.Say("Use up to 32 letters from a to z, digits and _.")
	}
}

// person returns the id that someone has typed, without the network at its end.
func (b *Bot) person(written string) (string, error) {
	id := strings.TrimSuffix(lower(channel.WithoutService("irc", written)), b.network)
	if _, name, _ := strings.Cut(id, ":"); !IsIdentity(id) || name == "" || strings.ContainsAny(name, " @") {
		return "", fmt.Errorf("%q could be anyone, since a nick proves nothing; write account:NAME or login:NAME", written)
	}
	return id, nil
}

// FindUser implements [channel.UserFinder].
func (b *Bot) FindUser(_ context.Context, written string) (string, error) {
	id, err := b.person(written)
	if err != nil {
		return "", err
	}
	if name, isLogin := strings.CutPrefix(id, loginPrefix); isLogin && b.logins[name] == "" {
		return "", fmt.Errorf("%s has no password; write account:NAME, or start again with --owner %[1]s to get one", id)
	}
	return id + b.network, nil
}
