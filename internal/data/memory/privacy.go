package memory

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Owners knows who the owners are. They share one memory.
type Owners interface {
	IsOwner(db store.Reader, user string) bool
	// OwnerUsers lists all who may be owners. complete is false if anyone may be.
	OwnerUsers(db store.Reader) (users []string, complete bool, err error)
}

// privacy decides who may recall what.
type privacy struct {
	memory *Memory
	env    *feature.Env
	roles  policy.Roles
	owners Owners
}

// scopeOf returns all that a turn may recall. In a group that is the group's alone.
func (p privacy) scopeOf(t *turn.Turn) (scope Scope, err error) {
	agent, exists := p.env.Agent(t.Agent())
	if !exists {
		return scope, turn.Notice(fmt.Sprintf("There is no agent %q. See `chela status`.", t.Agent()))
	}
	if t.Admission.SignedIn() {
		// A method names its agent without passing the intake.
		if err := p.roles.Admit(&turn.Request{Authority: t.Authority}); err != nil {
			return scope, err
		}
	}
	if t.InGroup() {
		scope = p.memory.sessionScope(t.Session)
		if t.Guest {
			// The session's earlier conversations are its holder's own.
			scope.Recalls = func(store.Past) bool { return false }
		}
		return scope, nil
	}
	// The main session is the owner's, whoever happened to write in it first.
	user, main := t.User(), turn.NewSessionKey(agent.ID, turn.MainSession)
	scope = Scope{
		Agent: agent.ID, Holder: user,
		Recalls: func(past store.Past) bool {
			return past.User == user && past.Session != main && !past.Session.IsGroup()
		},
		Among: func() (store.Among, error) { return store.Among{Users: []string{user}}, nil },
	}
	switch p.roles[t.Role].Memory {
	case policy.Own:
		scope.Tier = UserTier
		scope.Dir, err = workspace.Personal(p.env.Home, agent.ID, user)
	case policy.All:
		scope.Tier, scope.Dir = AgentTier, agent.Workspace
		if t.Role == turn.Owner {
			p.widenToOwners(&scope, main, user)
		}
	default:
		err = ErrNoScope
	}
	return scope, err
}

// widenToOwners gives an owner's scope the main session, and the direct conversations that owners
// began as owners.
func (p privacy) widenToOwners(scope *Scope, main turn.SessionKey, asker string) {
	db, isOwner := p.env.DB.Reader, map[string]bool{asker: true}
	profiles := map[string]store.Profile{}
	scope.Holder = string(turn.Owner)
	scope.Recalls = func(past store.Past) bool {
		if _, known := isOwner[past.User]; !known {
			isOwner[past.User] = p.owners.IsOwner(db, past.User)
		}
		if past.Session == main || !isOwner[past.User] || past.Session.IsGroup() {
			return past.Session == main
		}
		profile, known := profiles[past.User]
		if !known {
			var err error
			if profile, err = db.Profile(past.User); err != nil {
				return false
			}
			profiles[past.User] = profile
		}
		return profile.WasOwnerAt(past.Created)
	}
	scope.Among = func() (store.Among, error) {
		users, complete, err := p.owners.OwnerUsers(db)
		if !complete {
			return store.Among{}, err
		}
		return store.Among{Session: main, Users: append(users, asker)}, err
	}
}

// ScopeFor returns what a caller may recall in the session that a method names.
func (m *Memory) ScopeFor(caller rpc.Caller, ref ScopeRef) (Scope, error) {
	if ref.Session != "" && caller.Role != turn.Owner {
		return Scope{}, turn.Notice("Only an owner can name a session. Leave it out for your own memory.")
	}
	session := turn.ParseSessionKey(ref.Session, cmp.Or(strings.ToLower(ref.Agent), m.defaultAgent))
	return m.ScopeOf(&turn.Turn{Request: turn.Request{Authority: caller.Authority(session)}})
}
