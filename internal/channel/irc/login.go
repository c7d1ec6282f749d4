package irc

import (
	"crypto/subtle"
	"strings"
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

// showsPassword stops a message that has a login's password but is no login, as after a slip in
// the name or the window, so that the password is not stored and reaches no model.
func (r *listener) showsPassword(l *line, text string, group bool) bool {
	for name, password := range r.bot.logins {
		switch {
		case !strings.Contains(text, password):
			continue
		case group:
			r.bot.link.Log.Warn("the password of a login on IRC was written in a channel; change it", "name", name)
			r.tell(l.Nick(), "All in that channel have seen your password. Have the owner change logins."+name+" now.")
		default:
			r.tell(l.Nick(), "I have not read that, since it has a password. To log in, send only: login "+name+" PASSWORD")
		}
		return true
	}
	return false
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
