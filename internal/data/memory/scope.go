package memory

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// ErrNoScope is the error for someone whose role has no memory.
const ErrNoScope = turn.Notice("This role has no memory. The owner can set its memory to \"own\" in permissions.roles.")

// A Tier says whose a scope's notes are.
type Tier string

// The tiers.
const (
	AgentTier   Tier = "agent"
	UserTier    Tier = "user"
	SessionTier Tier = "session"
)

// A Scope is all that one asker may recall.
type Scope struct {
	Agent string
	Tier  Tier
	// Holder tells the scope from the agent's others of its tier.
	Holder string
	// Dir holds MEMORY.md and memory/. It need not exist.
	Dir string
	// Recalls reports whether a conversation of the agent is in the scope.
	Recalls func(store.Past) bool
	// Among, if set, spares asking that of everyone's conversations.
	Among func() (store.Among, error)
}

func (s Scope) name() string {
	sum := sha256.Sum256([]byte(s.Holder))
	return fmt.Sprintf("%s/%s-%x", s.Agent, s.Tier, sum[:12])
}

// sessionScope returns the scope of a session that several people share.
func (m *Memory) sessionScope(key turn.SessionKey) Scope {
	s := Scope{Agent: key.Agent(), Tier: SessionTier, Holder: string(key), Recalls: func(p store.Past) bool { return p.Session == key }}
	s.Among = func() (store.Among, error) { return store.Among{Session: key}, nil }
	s.Dir = filepath.Join(m.Dir, "notes", s.name())
	return s
}
