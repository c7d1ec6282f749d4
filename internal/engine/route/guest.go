package route

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// NamedHolder returns the user whose session a key names, or "" if it names nobody. A key
// says that even before the session exists, whoever is first to write in it.
func (r *Routes) NamedHolder(db store.Reader, key turn.SessionKey) string {
	parts := strings.Split(string(key), ":")
	for i, part := range parts {
		if plain, err := url.PathUnescape(part); err == nil {
			parts[i] = plain
		}
	}
	parts = parts[min(2, len(parts)):]
	onChannel := len(parts) > 2 && slices.ContainsFunc(r.Accounts, func(a *channel.Account) bool { return a.Service == parts[0] })
	switch {
	case len(parts) > 2 && parts[0] == turn.APIChannel && strings.Contains(parts[1], ":"):
		return parts[1] // These are a person's chats in the browser. No token's name has a colon.
	case len(parts) > 2 && parts[0] == turn.APIChannel:
		return turn.APIChannel + ":" + parts[1]
	case onChannel && parts[1] == "direct":
		return parts[0] + ":" + parts[2]
	case onChannel && len(parts) > 3 && parts[2] == "direct":
		return parts[0] + ":" + parts[3]
	case len(parts) < 2 || parts[0] != "direct":
		return ""
	}
	for _, user := range slices.Sorted(maps.Keys(r.Links)) {
		if r.Links[user] == parts[1] {
			return user
		}
	}
	for _, account := range r.Accounts {
		if role, err := account.Role(db, chat.Sender{ID: parts[1]}); role != "" || err != nil {
			return account.Service + ":" + parts[1]
		}
	}
	return ""
}

// holder returns whose a session is. One that has yet to begin is the newcomer's.
func (r *Routes) holder(db store.Reader, key turn.SessionKey, newcomer string) (string, error) {
	if main := turn.NewSessionKey(key.Agent(), turn.MainSession); key == main || strings.HasPrefix(string(key), string(main)+":thread:") {
		return turn.HostUser, nil
	}
	if named := r.NamedHolder(db, key); named != "" {
		return named, nil
	}
	session, err := db.Session(key)
	if errors.Is(err, store.ErrNotFound) {
		return newcomer, nil
	}
	return session.User, err
}

// isGuest reports whether work is done in the session of another person. Owners count as one.
func (r *Routes) isGuest(db store.Reader, by *turn.Authority) (bool, error) {
	if there := by.InOwnChat(); there.HasChat() && by.Session == turn.ScopePeer.Key(by.Agent(), there.Address, there.Sender.ID) {
		return false, nil
	}
	holder, err := r.holder(db, by.Session, by.User())
	name, linked := r.Links[holder]
	switch {
	case err != nil || holder == by.User() || linked && r.Links[by.User()] == name:
		return false, err
	case by.Role != turn.Owner:
		return true, nil
	case holder == turn.HostUser:
		return false, nil
	}
	if id, isCaller := strings.CutPrefix(holder, turn.APIChannel+":"); isCaller && id != turn.WebhookSender {
		// Only owners read the sessions of a token that no longer holds.
		role, err := db.CallerRole(id)
		return role != "" && role != turn.Owner, err
	}
	return !r.IsOwner(db, holder), nil
}

// Confine has work in another person's session done as in a group, since both will read what
// it reads: in a folder of its own, and without the notes, files or other sessions of either.
func (r *Routes) Confine(db store.Reader, by *turn.Authority) error {
	if by.Guest || by.Session.IsGroup() {
		return nil
	}
	guest, err := r.isGuest(db, by)
	by.Guest, by.Group = guest, guest || by.Group
	return err
}

// confineEnqueued is [Routes.Confine] for all work, whoever publishes it.
func (r *Routes) confineEnqueued(tx *store.Tx, req *turn.Request) error {
	if turn.Is[turn.Note](req) {
		return nil
	}
	if err := r.Confine(tx.Reader, &req.Authority); err != nil || !req.Guest {
		return err
	}
	// A guest may have been first to write, and must not get to recall what its holder says later.
	if named := r.NamedHolder(tx.Reader, req.Session); named != "" {
		return tx.SetSessionUser(req.Session, named)
	}
	return nil
}
