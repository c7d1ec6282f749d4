package store

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/chat"
)

// A Profile is what is known of a person. Every field but User may be empty.
type Profile struct {
	User string `json:"-"`
	// Name was given by them or by an owner, and ChatName is what their chat app calls them.
	Name     string `json:"name,omitzero"`
	ChatName string `json:"chatName,omitzero"`
	Zone     string `json:"zone,omitzero"`
	Language string `json:"language,omitzero"`
	// Chat is the direct chat in which they wrote last.
	Chat chat.Address `json:"chat,omitzero"`
	// Muted has the users whose messages they do not want, or [Everyone].
	Muted []string `json:"muted,omitempty"`
	// Nicknames has users by what this person calls them, in lower case.
	Nicknames map[string]string `json:"nicknames,omitempty"`
	// ZoneAskedMs is when they were last asked where they are.
	ZoneAskedMs int64 `json:"zoneAskedMs,omitzero"`
	// NotOwner says that they were no owner when they last wrote. OwnerSinceMs is when they first
	// wrote as one after that.
	NotOwner     bool  `json:"notOwner,omitzero"`
	OwnerSinceMs int64 `json:"ownerSinceMs,omitzero"`
}

// WasOwnerAt reports whether someone who is an owner now was one at a time, as far as is known.
func (p Profile) WasOwnerAt(t time.Time) bool {
	return !p.NotOwner && (p.OwnerSinceMs == 0 || t.UnixMilli() >= p.OwnerSinceMs)
}

// Everyone stands for all users in [Profile.Muted].
const Everyone = "*"

func profileColumns(p *Profile) []any { return []any{asJSON{p}, &p.User} }

// Profile returns a user's profile, which is empty if nothing is known.
func (r Reader) Profile(user string) (Profile, error) {
	p, err := one(r, profileColumns, `SELECT body, user_id FROM profiles WHERE user_id = ?`, user)
	if errors.Is(err, ErrNotFound) {
		return Profile{User: user}, nil
	}
	return p, err
}

// Profiles returns all that are stored.
func (r Reader) Profiles() ([]Profile, error) {
	return list(r, profileColumns, `SELECT body, user_id FROM profiles ORDER BY user_id`)
}

// ChangeProfile stores what change makes of a user's profile.
func (tx *Tx) ChangeProfile(user string, change func(*Profile)) error {
	p, err := tx.Profile(user)
	if err != nil {
		return err
	}
	change(&p)
	return tx.exec(`INSERT INTO profiles (user_id, body) VALUES (?, ?) ON CONFLICT (user_id) DO UPDATE SET body = excluded.body`, user, asJSON{p})
}

// HomeZone names the owner whose zone is also that of the household, while the config has none.
const HomeZone State[string] = "owner of the home's zone"

// HomeZoneChanged says that the zone of the owner in [HomeZone] has been set.
var HomeZoneChanged = Topic[struct{}]{"home zone changed"}
