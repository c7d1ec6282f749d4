package channel

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A DMPolicy says who may write to an account directly.
type DMPolicy string

// The policies. Any other, such as "allowlist", admits only those listed or paired.
const (
	// PairingPolicy gives a stranger a code that the owner can approve.
	PairingPolicy DMPolicy = "pairing"
	// Disabled admits nobody.
	Disabled DMPolicy = "disabled"
)

// Access says who may write to an account, and in which role. Senders match by id
// and never by name. An empty list admits nobody.
type Access struct {
	Policy DMPolicy
	// AllowFrom holds sender ids, or "*" for anyone.
	AllowFrom []string
	// Roles gives senders a role by id, which also admits them.
	Roles       map[string]turn.Role
	DefaultRole turn.Role
}

// Role returns the role of a sender, or "" for one who is not let in.
func (a *Account) Role(db store.Reader, sender chat.Sender) (turn.Role, error) {
	if a.Access.Policy == Disabled || sender.ID == "" {
		return "", nil
	}
	for id, role := range a.Access.Roles {
		if a.bareID(id) == sender.ID {
			return role, nil
		}
	}
	pairing, err := db.Pairing(a.Service, a.ID, sender.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	if slices.ContainsFunc(a.Access.AllowFrom, func(id string) bool { return id == "*" || a.bareID(id) == sender.ID }) {
		return cmp.Or(pairing.Role, a.Access.DefaultRole), nil
	}
	return pairing.Role, nil
}

// bareID drops the service's name that config may put before an id.
func (a *Account) bareID(id string) string {
	prefix, rest, found := strings.Cut(strings.TrimSpace(id), ":")
	if found && (strings.EqualFold(prefix, a.Service) || a.Service == "telegram" && strings.EqualFold(prefix, "tg")) {
		return rest
	}
	return strings.TrimSpace(id)
}
