package feature

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/base/zones"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// ProfileOf returns what is known of a user, as [turn.Authority.User] names one. If that cannot
// be read, the work that asks goes on as for someone unknown.
func (e *Env) ProfileOf(db store.Reader, user string) store.Profile {
	p, err := db.Profile(user)
	if err != nil {
		e.Log.Warn("cannot read a person's profile", "user", user, "error", err)
	}
	return p
}

// ZoneOf returns a user's time zone, which is the household's unless they have set their own.
func (e *Env) ZoneOf(db store.Reader, user string) *time.Location {
	return e.ZoneIn(e.ProfileOf(db, user))
}

// ZoneIn is [Env.ZoneOf] for a profile that has been read.
func (e *Env) ZoneIn(p store.Profile) *time.Location {
	if zone, err := zones.Load(p.Zone); p.Zone != "" && err == nil {
		return zone
	}
	return e.Zone
}

// GuessesZone reports whether nobody has said that a person lives in the zone which they get.
func (e *Env) GuessesZone(p store.Profile, role turn.Role) bool {
	return p.Zone == "" && (role != turn.Owner || e.ZoneGuessed)
}

// MaxNameLength is the most characters that a person's name has.
const MaxNameLength = 40

// NameOf returns what the household calls a user. It holds no markup. A name that someone has only
// in their chat app comes with their id if another person has it too.
func (e *Env) NameOf(db store.Reader, user string) string {
	p := e.ProfileOf(db, user)
	name := PlainName(p.ChatName)
	switch {
	case p.Name != "":
		return p.Name
	case user == turn.HostUser:
		return "the owner"
	case name == "":
		return user
	}
	all, err := db.Profiles()
	shared := slices.ContainsFunc(all, func(other store.Profile) bool {
		return other.User != user && strings.EqualFold(cmp.Or(other.Name, PlainName(other.ChatName)), name)
	})
	if shared || err != nil {
		return fmt.Sprintf("%s (%s)", name, user)
	}
	return name
}

// PlainName returns the part of a text that a name can hold.
func PlainName(text string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune(".'’-", r) {
			return r
		}
		return ' '
	}, textfile.Head(text, 1000))
	name := []rune(strings.Join(strings.Fields(plain), " "))
	return strings.TrimSpace(string(name[:min(len(name), MaxNameLength)]))
}
