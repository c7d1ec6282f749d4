package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// shelves decides who may recall what.
type shelves struct {
	app    *App
	memory *memory.Memory
}

func (s shelves) ofTurn(t *turn.Turn) (memory.Shelf, error) { return s.of(&t.Request) }

func (s shelves) named(caller rpc.Caller, p gateway.MemoryShelf) (memory.Shelf, error) {
	return s.of(&turn.Request{Authority: turn.Authority{Session: turn.ParseSessionKey(p.Session, cmp.Or(strings.ToLower(p.Agent), s.app.agents[0].config.ID)), Role: caller.Role, Sender: chat.Sender{ID: caller.ID}, Address: chat.Address{Channel: turn.APIChannel}}})
}

func (s shelves) of(req *turn.Request) (shelf memory.Shelf, err error) {
	agent, user := req.Agent(), req.User()
	parts := s.app.agent(agent)
	if parts == nil {
		return shelf, turn.Notice(fmt.Sprintf("There is no agent %q. See `chela status`.", agent))
	}
	if req.Group || req.Session.IsGroup() {
		return s.memory.SessionShelf(req.Session), nil
	}
	// The main session is the owner's, whoever happened to write in it first.
	main := turn.NewSessionKey(agent, turn.MainSession)
	shelf = memory.Shelf{Agent: agent, Holder: user, Recalls: func(p store.Past) bool {
		return p.User == user && p.Session != main && !p.Session.IsGroup()
	}}
	shelf.Among = func() (store.Among, error) { return store.Among{Users: []string{user}}, nil }
	switch s.app.policy.Roles[req.Role].Memory {
	case policy.Own:
		shelf.Tier = memory.UserTier
		shelf.Dir, err = workspace.Personal(s.app.Config.Home, agent, user)
	case policy.All:
		shelf.Tier, shelf.Dir = memory.AgentTier, parts.config.Workspace
		if req.Role == turn.Owner {
			shelf.Among = func() (store.Among, error) { return s.amongOwners(main, user) }
			owners := map[string]bool{user: true}
			shelf.Holder, shelf.Recalls = string(turn.Owner), func(p store.Past) bool {
				if _, known := owners[p.User]; !known {
					owners[p.User] = s.isOwner(p.User)
				}
				return p.Session == main || owners[p.User] && !p.Session.IsGroup()
			}
		}
	default:
		err = memory.ErrNoShelf
	}
	return shelf, err
}

// amongOwners names the main session and those of all who may be owners.
func (s shelves) amongOwners(main turn.SessionKey, asker string) (store.Among, error) {
	among := store.Among{Session: main, Users: []string{asker, turn.APIChannel + ":" + string(turn.Owner)}}
	tokens, err := s.app.db.Tokens()
	for _, t := range tokens {
		if t.Role == turn.Owner {
			among.Users = append(among.Users, turn.APIChannel+":"+t.Name)
		}
	}
	for _, account := range s.app.accounts {
		if account.Access.DefaultRole == turn.Owner { // which people get whom no list names
			return store.Among{}, nil
		}
		chats, ownersErr := account.Owners(s.app.db.Reader)
		for _, at := range chats {
			among.Users = append(among.Users, account.Service+":"+at.Chat)
		}
		err = errors.Join(err, ownersErr)
	}
	return among, err
}

// isOwner reports whether a user is known to be an owner now.
func (s shelves) isOwner(user string) bool {
	service, id, _ := strings.Cut(user, ":")
	if service == turn.APIChannel {
		tokens, _ := s.app.db.Tokens()
		return id == string(turn.Owner) || slices.ContainsFunc(tokens, func(t store.Token) bool { return t.Name == id && t.Role == turn.Owner })
	}
	for _, account := range s.app.accounts {
		if account.Service != service {
			continue
		}
		if role, err := account.Role(s.app.db.Reader, chat.Sender{ID: id}); err == nil && role == turn.Owner {
			return true
		}
	}
	return false
}
