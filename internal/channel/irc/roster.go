package irc

import (
	"crypto/rand"
	"strings"
	"sync"
)

// A roster is who is in the bot's channels. The server reports each change of their nicks and each
// departure, in order with their messages. So while someone is on it, it is the same connection.
type roster struct {
	mu   sync.Mutex
	self string
	// casemapping is the server's rule for which nicks are the same.
	casemapping string
	joined      map[string]bool
	members     map[string]*member
}

type member struct {
	nick     string
	channels map[string]bool
	// id is a guest's or a login's, and userHost is where a login was made from.
	id, userHost string
}

func newRoster(self, casemapping string) *roster {
	return &roster{self: self, casemapping: casemapping, joined: map[string]bool{}, members: map[string]*member{}}
}

// fold must never make one of two nicks that the server tells apart.
func (r *roster) fold(nick string) string {
	if strings.Contains(r.casemapping, "rfc1459") {
		nick = strings.NewReplacer("[", "{", "]", "}", `\`, "|").Replace(nick)
	}
	return lower(nick)
}

func (r *roster) lock() (unlock func()) {
	r.mu.Lock()
	return r.mu.Unlock
}

func (r *roster) ownNick() string {
	defer r.lock()()
	return r.self
}

func (r *roster) isSelf(nick string) bool { return r.fold(nick) == r.fold(r.ownNick()) }

func (r *roster) isIn(channel string) bool {
	defer r.lock()()
	return r.joined[r.fold(channel)]
}

// update follows a line of the server's.
func (r *roster) update(l *line) {
	defer r.lock()()
	nick := l.Nick()
	own := r.fold(nick) == r.fold(r.self)
	switch l.Command {
	case "JOIN":
		if own {
			r.joined[r.fold(l.param(0))] = true
		}
		r.add(nick, l.param(0))
	case "353":
		for name := range strings.FieldsSeq(l.text()) {
			r.add(strings.TrimLeft(name, "~&@%+!.*"), l.param(len(l.Params)-2))
		}
	case "PART":
		r.remove(nick, l.param(0))
	case "KICK":
		r.remove(l.param(1), l.param(0))
	case "QUIT":
		delete(r.members, r.fold(nick))
	case "NICK":
		if own {
			r.self = l.param(0)
		}
		m := r.members[r.fold(nick)]
		delete(r.members, r.fold(nick))
		delete(r.members, r.fold(l.param(0)))
		if m != nil {
			m.nick, r.members[r.fold(l.param(0))] = l.param(0), m
		}
	}
}

func (r *roster) add(nick, channel string) {
	key, channel := r.fold(nick), r.fold(channel)
	if !r.joined[channel] {
		return
	}
	if r.members[key] == nil {
		r.members[key] = &member{nick: nick, channels: map[string]bool{}}
	}
	r.members[key].channels[channel] = true
}

func (r *roster) remove(nick, channel string) {
	channel = r.fold(channel)
	leave := func(key string) {
		if m := r.members[key]; m != nil {
			delete(m.channels, channel)
			if len(m.channels) == 0 {
				delete(r.members, key)
			}
		}
	}
	if r.fold(nick) != r.fold(r.self) {
		leave(r.fold(nick))
		return
	}
	delete(r.joined, channel)
	for key := range r.members {
		leave(key)
	}
}

// idOf returns the login or else the guest's id of a line's source.
func (r *roster) idOf(source string) string {
	defer r.lock()()
	nick, userHost, _ := strings.Cut(source, "!")
	m := r.members[r.fold(nick)]
	if m == nil {
		m = &member{}
	}
	if m.id == "" || m.userHost != userHost {
		m.id, m.userHost = guestPrefix+lower(rand.Text()[:16]), userHost
	}
	return m.id
}

// logIn gives an id to a line's source, and takes it from whoever had it. It reports whether
// the source is on the roster.
func (r *roster) logIn(source, id string) bool {
	defer r.lock()()
	nick, userHost, _ := strings.Cut(source, "!")
	m := r.members[r.fold(nick)]
	if m == nil {
		return false
	}
	for _, other := range r.members {
		if other.id == id {
			other.id = ""
		}
	}
	m.id, m.userHost = id, userHost
	return true
}

// whoHas returns the nick and the user@host of whoever is logged in with an id, if anyone is.
func (r *roster) whoHas(id string) (nick, userHost string) {
	defer r.lock()()
	for _, m := range r.members {
		if m.id == id {
			return m.nick, m.userHost
		}
	}
	return "", ""
}
