package channel

import (
	"slices"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
)

// LetsInByName reports whether a sender may write directly as who they are, and not only
// because anyone may.
func (a *Account) LetsInByName(db store.Reader, sender chat.Sender) (bool, error) {
	closed := &Account{Service: a.Service, ID: a.ID, Access: a.Access}
	closed.Access.AllowFrom = slices.DeleteFunc(slices.Clone(a.Access.AllowFrom), func(id string) bool { return id == "*" })
	role, err := closed.Role(db, sender)
	return role != "", err
}
