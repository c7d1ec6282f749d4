package memory

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// ownerList implements [Owners].
type ownerList []string

func (o ownerList) IsOwner(_ store.Reader, user string) bool { return slices.Contains(o, user) }

func (o ownerList) OwnerUsers(store.Reader) ([]string, bool, error) {
	return slices.Clone(o), true, nil
}

const groupSession turn.SessionKey = "agent:main:test:group:1"

func newPrivacy(t *testing.T) privacy {
	f := newFixture(t)
	env := &feature.Env{DB: f.DB, Agents: []feature.Agent{{ID: "main", Workspace: t.TempDir()}}}
	env.Home = t.TempDir()
	roles := policy.BuiltinRoles()
	roles["partner"] = policy.Rights{Memory: policy.All}
	return privacy{f.Memory, env, roles, ownerList{"test:owner", "test:phone"}}
}

func directSession(id string) turn.SessionKey {
	return turn.NewSessionKey("main", "test", "direct", id)
}

func turnOf(id string, role turn.Role, session turn.SessionKey) *turn.Turn {
	return &turn.Turn{Request: turn.Request{Authority: turn.Authority{Session: session, Role: role, Sender: chat.Sender{ID: id}, Address: chat.Address{Channel: "test"}}}}
}

func TestWhoRecallsWhichConversationsAndNotes(t *testing.T) {
	p := newPrivacy(t)
	const main turn.SessionKey = "agent:main:main"
	ownersGroup := groupSession + "0"
	began := map[turn.SessionKey]string{
		main: "test:ann", groupSession: "test:ann", ownersGroup: "test:owner",
		directSession("ann"): "test:ann", directSession("bob"): "test:bob", directSession("owner"): "test:owner", directSession("phone"): "test:phone",
	}
	for key, user := range began {
		require.NoError(t, p.env.DB.Update(func(tx *store.Tx) error {
			id, err := tx.OpenConversation(key, user)
			if err == nil {
				_, err = tx.Append(id, "", llm.Message{Role: llm.User, Text: "hello"})
			}
			return err
		}))
	}
	readByOthers := turnOf("owner", turn.Owner, directSession("owner"))
	readByOthers.Group = true
	for name, c := range map[string]struct {
		asker     *turn.Turn
		recalls   []turn.SessionKey
		workspace bool
	}{
		"an owner":                {turnOf("owner", turn.Owner, directSession("owner")), []turn.SessionKey{main, directSession("owner"), directSession("phone")}, true},
		"a member":                {turnOf("ann", turn.Member, directSession("ann")), []turn.SessionKey{directSession("ann")}, false},
		"a member in main":        {turnOf("ann", turn.Member, main), []turn.SessionKey{directSession("ann")}, false},
		"a role with all memory":  {turnOf("bob", "partner", directSession("bob")), []turn.SessionKey{directSession("bob")}, true},
		"an owner in a group":     {turnOf("owner", turn.Owner, groupSession), []turn.SessionKey{groupSession}, false},
		"a turn that others read": {readByOthers, []turn.SessionKey{directSession("owner")}, false},
	} {
		scope, err := p.scopeOf(c.asker)
		require.NoError(t, err, name)
		found, err := p.memory.pastsOf(scope)
		require.NoError(t, err, name)
		var recalled []turn.SessionKey
		for _, past := range found {
			recalled = append(recalled, past.Session)
		}
		require.ElementsMatch(t, c.recalls, recalled, name)
		require.Equal(t, c.workspace, scope.Dir == p.env.Agents[0].Workspace, name)
		for key, user := range began {
			require.Equal(t, slices.Contains(c.recalls, key), scope.Recalls(store.Past{Session: key, User: user}), "%s: %s", name, key)
		}
	}
}

func TestOwnersShareAnIndexAndMembersDoNot(t *testing.T) {
	p := newPrivacy(t)
	scope := func(id string, role turn.Role) Scope {
		s, err := p.scopeOf(turnOf(id, role, directSession(id)))
		require.NoError(t, err)
		return s
	}
	require.Equal(t, scope("owner", turn.Owner).name(), scope("phone", turn.Owner).name())
	require.NotEqual(t, scope("owner", turn.Owner).name(), scope("bob", "partner").name())
	require.NotEqual(t, scope("ann", turn.Member).name(), scope("Ann", turn.Member).name())
	require.NotEqual(t, scope("ann", turn.Member).Dir, scope("Ann", turn.Member).Dir)
}

func TestARoleWithoutMemoryHasNoScope(t *testing.T) {
	p := newPrivacy(t)
	for _, role := range []turn.Role{turn.Viewer, "undefined"} {
		_, err := p.scopeOf(turnOf("ann", role, directSession("ann")))
		require.ErrorIs(t, err, ErrNoScope)
	}
}
