package workspace

import (
	"fmt"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// OfTurn returns where a turn's tools work. The workspace is the owner's alone. What a
// tool reads in a group enters a history that all its members share, so there each
// speaker has a folder that holds nothing from their direct chats.
func OfTurn(env *feature.Env, t *turn.Turn) (string, error) {
	switch agent, exists := env.Agent(t.Agent()); {
	case !exists:
		return "", turn.Notice(fmt.Sprintf("The agent %q was removed before it could answer. Send your message again.", t.Agent()))
	case t.InGroup():
		return Personal(env.Home, t.Agent(), t.User()+" in "+string(t.Session))
	case t.Role == turn.Owner:
		return agent.Workspace, nil
	default:
		return Personal(env.Home, t.Agent(), t.User())
	}
}

// OfSpace is [OfTurn] outside a turn.
func OfSpace(env *feature.Env, s store.Space) (string, error) {
	switch agent, exists := env.Agent(s.Agent); {
	case !exists:
		return "", fmt.Errorf("there is no agent %q", s.Agent)
	case s.Person == "":
		return agent.Workspace, nil
	default:
		return Personal(env.Home, s.Agent, s.Person)
	}
}
