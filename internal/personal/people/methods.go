package people

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The methods with which an owner looks after the household.
var (
	ListMethod   = rpc.Method[rpc.None, Roster]{Name: "people.list", Summary: "List the household, the open invitations and the roles"}
	ChangeMethod = rpc.Method[Change, string]{Name: "people.change", Summary: "Give a person another name or role"}
	RemoveMethod = rpc.Method[Ref, string]{Name: "people.remove", Summary: "Shut a person out, or cancel the invitation with a name"}
	InviteMethod = rpc.Method[Invitee, string]{Name: "people.invite", Summary: "Make an invitation, and return the text to pass on"}
)

// The parameters and results of the methods.
type (
	// A Roster is the household. Roles are those that a person or a token can be given.
	Roster struct {
		People      []Member    `json:"people"`
		Invitations []Invitee   `json:"invitations"`
		Roles       []turn.Role `json:"roles"`
	}
	// A Member is a person of the household.
	Member struct {
		User  string    `json:"user"`
		Users []string  `json:"users"`
		Name  string    `json:"name"`
		Role  turn.Role `json:"role"`
		// Zone is empty while it is only a guess.
		Zone string `json:"zone,omitzero"`
		// Chats are like "telegram:123".
		Chats []string `json:"chats"`
		// InConfig says that the config lets them in, so that only it can change their role.
		InConfig bool `json:"inConfig,omitzero"`
	}
	// An Invitee is someone who is invited.
	Invitee struct {
		Name      string    `json:"name"`
		Role      turn.Role `json:"role,omitzero"`
		ExpiresMs int64     `json:"expiresAtMs,omitzero"`
	}
	// A Ref names a person by their user or their name.
	Ref struct {
		Person string `json:"person"`
	}
	// A Change has a new name or a new role.
	Change struct {
		Ref
		Name string    `json:"name,omitzero"`
		Role turn.Role `json:"role,omitzero"`
	}
)

func (s *service) serve(table rpc.Table) {
	ListMethod.Serve(table, s.roster)
	ChangeMethod.Serve(table, feature.InTx(s.env.DB, func(tx *store.Tx, caller rpc.Caller, c Change) (string, error) {
		by := caller.Authority("")
		if (c.Name == "") == (c.Role == "") {
			return "", turn.Notice("Give either a name or a role.")
		} else if c.Name != "" {
			return s.renameOther(tx, &by, c.Person, c.Name)
		}
		return s.setRole(tx, &by, c.Person, c.Role)
	}))
	RemoveMethod.Serve(table, feature.InTx(s.env.DB, func(tx *store.Tx, caller rpc.Caller, p Ref) (string, error) {
		return s.remove(tx, new(caller.Authority("")), p.Person)
	}))
	InviteMethod.Serve(table, func(ctx context.Context, caller rpc.Caller, p Invitee) (string, error) {
		return s.invite(ctx, &turn.Turn{Request: turn.Request{Authority: caller.Authority("")}}, p.Name, cmp.Or(p.Role, turn.Member), false)
	})
}

func (s *service) roster(context.Context, rpc.Caller, rpc.None) (r Roster, err error) {
	db := s.env.DB.Reader
	people, err := s.Routes.Household(db)
	for _, p := range people {
		m := Member{User: p.User, Users: p.Users, Name: p.Called(), Role: p.Role}
		if !s.env.GuessesZone(p.Profile, p.Role) {
			m.Zone = s.env.ZoneIn(p.Profile).String()
		}
		for _, at := range p.Chats {
			m.Chats, m.InConfig = append(m.Chats, at.Channel+":"+at.Chat), m.InConfig || s.Routes.Account(at).Lists(at.Chat)
		}
		r.People = append(r.People, m)
	}
	open, invitationsErr := db.OpenInvitations()
	for _, i := range open {
		if i.Name != "" { // The others link chats.
			r.Invitations = append(r.Invitations, Invitee{i.Name, i.Role, i.Expires.UnixMilli()})
		}
	}
	r.Roles = slices.DeleteFunc(slices.Sorted(maps.Keys(s.Roles)), func(role turn.Role) bool { return role == turn.Webhook })
	return r, errors.Join(err, invitationsErr)
}
