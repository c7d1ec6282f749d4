package route

import (
	"errors"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// OwnerChats returns the chats in which an owner can be reached now.
func (r *Routes) OwnerChats(db store.Reader) (chats []chat.Address, err error) {
	if !r.Serving {
		return nil, nil
	}
	for _, account := range r.Accounts {
		found, err := account.Owners(db)
		if err != nil {
			return nil, err
		}
		chats = append(chats, found...)
	}
	return chats, nil
}

// OwnerUsers lists all users who may be owners. complete is false if people whom no list
// names are owners too.
func (r *Routes) OwnerUsers(db store.Reader) (users []string, complete bool, err error) {
	users = []string{turn.HostUser}
	tokens, err := db.Tokens()
	for _, t := range tokens {
		if t.Role == turn.Owner {
			users = append(users, turn.APIChannel+":"+t.ID)
		}
	}
	for _, account := range r.Accounts {
		if account.Access.DefaultRole == turn.Owner {
			return nil, false, nil
		}
		chats, ownersErr := account.Owners(db)
		for _, at := range chats {
			users = append(users, account.Service+":"+at.Chat)
		}
		err = errors.Join(err, ownersErr)
	}
	return users, true, err
}

// IsOwner reports whether a user is known to be an owner now.
func (r *Routes) IsOwner(db store.Reader, user string) bool {
	service, id, _ := strings.Cut(user, ":")
	if service == turn.APIChannel {
		tokens, _ := db.Tokens() // Whoever cannot be checked is no owner.
		return id == turn.HostSender || slices.ContainsFunc(tokens, func(t store.Token) bool { return t.ID == id && t.Role == turn.Owner })
	}
	for _, account := range r.Accounts {
		if account.Service != service {
			continue
		}
		if role, err := account.Role(db, chat.Sender{ID: id}); err == nil && role == turn.Owner {
			return true
		}
	}
	return false
}
