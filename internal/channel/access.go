package channel

import (
	"errors"
	"maps"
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

	// GroupPolicy is "open", "disabled", or else limits the bot to Groups.
	GroupPolicy string
	// GroupAllowFrom holds the ids of senders who may write in groups only, or "*".
	GroupAllowFrom []string
	// Groups says by the id of a chat or its space, or "*", whether the bot answers only when mentioned.
	Groups map[string]bool
	// GroupUsers holds, by a key of Groups, the only senders who are heard there. An
	// entry without any closes the group.
	GroupUsers map[string][]string
	// AllowBots hears bots as it does people, up to [MaxBotTurns] in a row.
	AllowBots bool
}

// GroupRole returns the role in which a group message is heard, or "" if it is not.
// Whoever may write directly keeps their role; others are never owners.
func (a *Account) GroupRole(db store.Reader, m chat.Message) (turn.Role, error) {
	var onMention, listed, limited bool
	var users []string
	ids, err := a.GroupIDs(db, m.Address.Chat)
	if err != nil {
		return "", err
	}
	slices.Reverse(ids)
	for _, id := range append(ids, m.Space, "*") {
		if !listed && id != "" {
			onMention, listed = a.Access.Groups[id]
			users, limited = a.Access.GroupUsers[id]
		}
	}
	if limited && !a.lists(users, m.Sender) {
		return "", nil
	}
	open := a.Access.GroupPolicy == "open"
	if a.Access.GroupPolicy == string(Disabled) || !listed && !open || (onMention || !listed || m.Bot) && !m.Mentioned {
		return "", nil
	}
	role, err := a.knownRole(db, m.Sender)
	if role != "" || err != nil || !open && !limited && !a.lists(a.Access.GroupAllowFrom, m.Sender) {
		return role, err
	}
	if a.Access.DefaultRole == turn.Owner {
		return turn.Member, nil
	}
	return a.Access.DefaultRole, nil
}

// Admits reports whether a user would be heard, directly or else when they mention the bot in a room.
func (a *Account) Admits(db store.Reader, user, room string, direct bool) (bool, error) {
	sender := chat.Sender{ID: user}
	role, err := a.Role(db, sender)
	if role == "" && err == nil && !direct {
		role, err = a.GroupRole(db, chat.Message{Address: chat.Address{Chat: room}, Sender: sender, Group: true, Mentioned: true})
	}
	return role != "", err
}

// Owners returns the direct chats of the account's owners, as far as they are known by id.
func (a *Account) Owners(db store.Reader) (chats []chat.Address, err error) {
	candidates := map[string]bool{}
	for _, id := range slices.AppendSeq(slices.Clone(a.Access.AllowFrom), maps.Keys(a.Access.Roles)) {
		candidates[a.bareID(id)] = true
	}
	delete(candidates, "*")
	pairings, err := Pairings(db, a.Service)
	for _, p := range pairings {
		candidates[p.Sender] = true
	}
	for _, id := range slices.Sorted(maps.Keys(candidates)) {
		role, roleErr := a.Role(db, chat.Sender{ID: id})
		err = errors.Join(err, roleErr)
		if role == turn.Owner {
			chats = append(chats, chat.Address{Channel: a.Service, Account: a.ID, Chat: id})
		}
	}
	return chats, err
}

// Role returns the role of a sender, or "" for one who is not let in.
func (a *Account) Role(db store.Reader, sender chat.Sender) (turn.Role, error) {
	if !a.TakesDirect() {
		return "", nil
	}
	return a.knownRole(db, sender)
}

// TakesDirect reports whether anyone can write to the account directly.
func (a *Account) TakesDirect() bool { return a.Access.Policy != Disabled }

func (a *Account) knownRole(db store.Reader, sender chat.Sender) (turn.Role, error) {
	who, err := a.Identify(db, sender.ID)
	return who.Role, err
}

func (a *Account) lists(ids []string, sender chat.Sender) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return id == "*" || a.bareID(id) == sender.ID })
}

// An Aliaser is a [chat.Channel] on which one person's id can be written in several ways.
type Aliaser interface {
	// SenderID returns the [chat.Sender.ID] of whom the config means by an id. It makes no request.
	SenderID(written string) string
}

// bareID returns the sender whom the config means by an id, before which it may put the service's name.
func (a *Account) bareID(id string) string {
	id = WithoutService(a.Service, id)
	if aliaser, ok := a.Channel.(Aliaser); ok {
		return aliaser.SenderID(id)
	}
	return id
}

// WithoutService returns an id without the name of its service before it.
func WithoutService(service, id string) string {
	id = strings.TrimSpace(id)
	prefix, rest, found := strings.Cut(id, ":")
	if found && (strings.EqualFold(prefix, service) || service == "telegram" && strings.EqualFold(prefix, "tg")) {
		return rest
	}
	return id
}
