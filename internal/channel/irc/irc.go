// Package irc connects a nick on an IRC network. People are known by their account there, or by a
// login of the bot's own, and never by their nick.
package irc

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// A Bot is a [chat.Channel] that carries text alone.
type Bot struct {
	config  *Config
	link    channel.Link
	address string
	// tls is nil for a plain connection.
	tls *tls.Config
	// password is the server's, and accountPassword that of the bot's account.
	password, accountPassword string
	logins                    map[string]string
	// network ends each person's id on any account but the default one. The same name on another
	// network is someone else, and must get neither the conversations nor an inherited role.
	network string
	// pace is the time that each command takes up, once a burst is spent.
	pace time.Duration

	live     atomic.Pointer[session]
	onReturn atomic.Pointer[func(chat string)]
}

// These begin the id of a sender: one whom the network vouches for, one who has logged in to the
// bot, and one who has proved nothing. A guest's id is random, and ends when they leave.
const accountPrefix, loginPrefix, guestPrefix = "account:", "login:", "guest:"

// IsIdentity reports whether an id in the config names someone who can prove to be that person.
func IsIdentity(id string) bool {
	id = strings.TrimPrefix(lower(strings.TrimSpace(id)), "irc:")
	return strings.HasPrefix(id, accountPrefix) || strings.HasPrefix(id, loginPrefix)
}

// lower folds only the letters that every server folds.
func lower(name string) string {
	folded := []byte(name)
	for i, c := range folded {
		if c >= 'A' && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

func isChannel(name string) bool { return name != "" && strings.ContainsRune("#&+!", rune(name[0])) }

// SenderID implements [channel.Aliaser].
func (*Bot) SenderID(written string) string { return lower(written) }

// OnReturn implements [chat.Host].
func (b *Bot) OnReturn(resume func(chat string)) { b.onReturn.Store(&resume) }

// returned lets the replies go that wait for a chat.
func (b *Bot) returned(chat string) {
	if resume := b.onReturn.Load(); resume != nil {
		(*resume)(chat)
	}
}

// Check implements [chat.Checker].
func (b *Bot) Check(ctx context.Context) (chat.Identity, error) {
	s, err := b.connect(ctx)
	if err != nil {
		return chat.Identity{}, err
	}
	defer s.quit()
	found := chat.Identity{Name: b.config.Nick + " on " + b.config.Host, Problems: b.config.unproven()}
	if !s.caps["account-tag"] && len(b.logins) == 0 {
		found.Problems = append(found.Problems, "This server does not say who writes, so nobody can be let in: give each person a password in `logins`.")
	}
	if len(b.logins) > 0 && len(b.config.Channels) == 0 {
		found.Problems = append(found.Problems, "A login lasts while its person is in a channel with the bot: list one in `channels`.")
	}
	return found, nil
}

func refused(why string) error { return &chat.PermanentError{Err: errors.New(why)} }
