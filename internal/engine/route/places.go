package route

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A place is where Chela can speak first. It is a [turn.Authority] with a chat, the session
// that a reply from there would join, and who would be replying.

// OwnerPlace returns the direct chat in which an owner wrote last, on one channel if
// that is not empty. If there is none, it is the agent's main session, with no chat.
func (r *Routes) OwnerPlace(db store.Reader, agent, service string) (turn.Authority, error) {
	place := turn.HostAuthority(turn.NewSessionKey(agent, turn.MainSession))
	var latest time.Time
	for _, account := range r.Accounts {
		chats, err := account.Owners(db)
		if err != nil {
			return place, err
		}
		for _, at := range chats {
			candidate, err := r.place(db, account, chat.Message{Address: at, Sender: chat.Sender{ID: at.Chat}})
			if err != nil {
				return place, err
			}
			session, err := db.Session(candidate.Session)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return place, err
			}
			if (service == "" || account.Is(service)) && (place.Address.Chat == "" || session.Updated.After(latest)) {
				place, latest = candidate, session.Updated
				place.Role = turn.Owner
			}
		}
	}
	return place, nil
}

// Place returns a chat by its id, which may end in a thread as a session's key does.
// service is as for [channel.Account.Is]. If empty it means the only one, and an empty
// id means the chat of [Routes.OwnerPlace].
func (r *Routes) Place(db store.Reader, agent, service, id string) (turn.Authority, error) {
	if service == "last" {
		service = ""
	}
	i := slices.IndexFunc(r.Accounts, func(a *channel.Account) bool { return a.Is(service + ":" + chat.DefaultAccount) })
	if i < 0 {
		i = slices.IndexFunc(r.Accounts, func(a *channel.Account) bool { return a.Is(service) || service == "" && len(r.Accounts) == 1 })
	}
	switch {
	case id == "" && (service == "" || i >= 0):
		return r.OwnerPlace(db, agent, service)
	case i < 0 && service == "":
		return turn.Authority{}, turn.Notice(fmt.Sprintf("Name the channel that %q is on. `chela status` lists them.", id))
	case i < 0:
		return turn.Authority{}, turn.Notice(fmt.Sprintf("The channel %q is not set up. `chela status` lists those that are.", service))
	}
	account := r.Accounts[i]
	id = strings.TrimPrefix(strings.TrimSpace(id), account.Service+":")
	for _, kind := range []string{"user:", "group:", "channel:", "room:"} { // OpenClaw writes a target with these.
		id = strings.TrimPrefix(id, kind)
	}
	id, thread, _ := strings.Cut(id, ":"+cmp.Or(account.Naming.Thread, "thread")+":")
	ids, err := account.GroupIDs(db, id)
	if err != nil {
		return turn.Authority{}, err
	}
	id = ids[0]
	m := chat.Message{Address: chat.Address{Channel: account.Service, Account: account.ID, Chat: id, Thread: thread}, Sender: chat.Sender{ID: id}}
	role, err := account.Role(db, m.Sender)
	if err != nil {
		return turn.Authority{}, err
	}
	// A chat that is not a known person's may have any number of readers.
	_, listed := account.Access.Groups[id]
	m.Group = listed || len(ids) > 1 || role == "" || strings.HasPrefix(id, "-")
	return r.place(db, account, m)
}

func (r *Routes) place(db store.Reader, account *channel.Account, m chat.Message) (turn.Authority, error) {
	req, err := r.Route(db, account, m)
	req.Admission = turn.Admission{} // Nobody has written.
	return req.Authority, err
}

// Standing returns the role with which work that by set up may run now: the one that
// its sender has, or "" if they have since been shut out. Becoming an owner changes nothing.
func (r *Routes) Standing(db store.Reader, by turn.Authority) (role turn.Role, err error) {
	if by.Admission.SignedIn() && !by.HasChat() {
		by = by.InOwnChat()
		by.Group = false
	}
	i := slices.IndexFunc(r.Accounts, func(a *channel.Account) bool { return a.Service == by.Address.Channel && a.ID == by.Address.Account })
	if i >= 0 {
		if changed, err := changedPerson(db, r.Accounts[i], by.Sender); changed || err != nil {
			return "", err
		}
	}
	switch {
	case i >= 0 && by.Group && !by.Guest:
		role, err = r.Accounts[i].GroupRole(db, chat.Message{Address: by.Address, Sender: by.Sender, Space: by.Space, Group: true, Mentioned: true})
	case i >= 0:
		role, err = r.Accounts[i].Role(db, by.Sender)
	case by.Address.Channel == turn.APIChannel && by.Sender.ID != turn.HostSender && by.Sender.ID != turn.WebhookSender:
		role, err = db.CallerRole(by.Sender.ID)
	case by.Address.Channel == turn.APIChannel, by.Address.Channel == turn.ProgramChannel:
		role = by.Role
	}
	if role != turn.Owner {
		return role, err
	}
	return cmp.Or(by.Role, role), err
}
