package channel

import (
	"errors"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Identity is who a sender is let in as.
type Identity struct {
	// Role is empty for someone who is not let in.
	Role turn.Role
	// SameAs is the direct chat of the person whom the sender has proved to be, if they have.
	SameAs chat.Address
	// Named says that they are let in by their own id, and not just because anyone is.
	Named bool
}

// Person returns the user in SameAs, or "".
func (i Identity) Person() string {
	if i.SameAs.Chat == "" {
		return ""
	}
	return i.SameAs.Channel + ":" + i.SameAs.Chat
}

// Identify returns who a sender is, whether or not the account takes direct messages. A linked
// sender has the role that their person has now. The link counts for nothing while that person is
// shut out, or while the config gives the sender another role.
func (a *Account) Identify(db store.Reader, id string) (Identity, error) {
	own, sameAs, err := a.ownIdentity(db, id)
	if err != nil || sameAs.Chat == "" || a.Sibling == nil {
		return own, err
	}
	home := a.Sibling(sameAs)
	if home == nil {
		return own, nil
	}
	person, _, err := home.ownIdentity(db, sameAs.Chat)
	if fixed := a.FixedRole(id); err != nil || !person.Named || fixed != "" && fixed != person.Role {
		return own, err
	}
	person.SameAs = sameAs
	return person, nil
}

// ownIdentity returns who a sender is without their link, and that link.
func (a *Account) ownIdentity(db store.Reader, id string) (own Identity, sameAs chat.Address, err error) {
	pairing, err := db.Pairing(a.Service, a.ID, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return own, sameAs, err
	}
	if own.Role = a.FixedRole(id); own.Role == "" && pairing.SameAs.Chat == "" {
		own.Role = pairing.Role
	}
	own.Named = own.Role != "" || a.Lists(id)
	if own.Role == "" && a.lists(a.Access.AllowFrom, chat.Sender{ID: id}) {
		own.Role = a.Access.DefaultRole
	}
	return own, pairing.SameAs, nil
}

// FixedRole returns the role that the config gives a sender by their id, or "".
func (a *Account) FixedRole(id string) turn.Role {
	for listed, role := range a.Access.Roles {
		if a.bareID(listed) == id {
			return role
		}
	}
	return ""
}

// Lists reports whether the config lets a sender in by their id.
func (a *Account) Lists(id string) bool {
	for _, listed := range a.Access.AllowFrom {
		if id != "*" && a.bareID(listed) == id {
			return true
		}
	}
	return a.FixedRole(id) != ""
}
