package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/turn"
)

// A Reach is how much of a kind of resource a role may touch.
type Reach string

// The reaches. Any other value is no reach at all.
const (
	Own Reach = "own"
	All Reach = "all"
)

// Rights are what a role may use. Each list grants only what it names, or all for "*".
type Rights struct {
	Tools, Subagents, Workflows, Agents []string
	Sessions, Memory                    Reach
}

// Roles holds the rights of each role. One that is not there has none.
type Roles map[turn.Role]Rights

// BuiltinRoles returns the roles that exist without config.
func BuiltinRoles() Roles {
	everything := []string{"*"}
	return Roles{
		turn.Owner:   {Tools: everything, Subagents: everything, Workflows: everything, Agents: everything, Sessions: All, Memory: All},
		turn.Member:  {Tools: []string{"group:web", "group:memory", "group:media", "group:personal", "group:household", "read", "ls", "glob", "grep", "cron", "list", "session_status", "manual"}, Agents: everything, Sessions: Own, Memory: Own},
		turn.Webhook: {Tools: []string{"group:web", "session_status"}, Agents: everything, Sessions: Own},
		turn.Viewer:  {Agents: everything, Sessions: Own},
	}
}

// Check returns a [turn.Notice] for a role that is not defined.
func (r Roles) Check(role turn.Role) error {
	if _, defined := r[role]; defined {
		return nil
	}
	var names []string
	for name := range maps.Keys(r) {
		names = append(names, string(name))
	}
	slices.Sort(names)
	return turn.Notice(fmt.Sprintf("There is no role %q; define it in permissions.roles, or %s", role, suggest.Choice(string(role), names)))
}

// A Grant gives a role one more tool.
type Grant struct {
	Role turn.Role
	Tool string
}

// WorkflowPrefix starts the name of every tool that runs a workflow.
const WorkflowPrefix = "workflow_"

// MayUse reports whether the role lists a tool.
func (r Rights) MayUse(name string) bool {
	if workflow, ok := strings.CutPrefix(name, WorkflowPrefix); ok {
		return anyMatches(r.Workflows, workflow)
	}
	if namesTool([]string{"group:memory"}, name) && r.Memory != Own && r.Memory != All {
		return false
	}
	return namesTool(r.Tools, name)
}

// MayDelegate reports whether the role may start a type of subagent.
func (r Rights) MayDelegate(subagent string) bool { return anyMatches(r.Subagents, subagent) }

// CheckSubagent refuses a type of subagent that a role may not start.
func (r Roles) CheckSubagent(role turn.Role, subagent string) error {
	if r[role].MayDelegate(subagent) {
		return nil
	}
	return fmt.Errorf("the role %s may not start the subagent %q; it may start: [%s]", role, subagent, strings.Join(r[role].Subagents, ", "))
}

// Admit applies the rules on agents and sessions to a request. A chat's session
// follows from its sender, but an API caller names one. So a caller who may only
// reach their own gets a namespace, and can neither read nor occupy another's.
func (r Roles) Admit(req *turn.Request) error {
	rights := r[req.Role]
	if !anyMatches(rights.Agents, req.Agent()) {
		return turn.Notice(fmt.Sprintf("The role %s may not use the agent %s. The owner can add it to permissions.roles.%[1]s.agents.", req.Role, req.Agent()))
	}
	if req.Address.Channel != turn.APIChannel || req.Role == turn.Owner {
		return nil
	}
	own := turn.NewSessionKey(req.Agent(), turn.APIChannel, req.Sender.ID) + ":"
	switch {
	case strings.HasPrefix(string(req.Session), string(own)):
	case req.Admission.SignedIn() && inOwnChat(req):
	case rights.Sessions == All && !req.Admission.SignedIn():
		req.Foreign = true
	default:
		req.Session = own + req.Session[len(turn.NewSessionKey(req.Agent())+":"):]
	}
	return nil
}

// inOwnChat reports whether a request is for the session of the chat from which its sender signed
// in, or for a thread there. The main session is the owner's, even if that chat shares it.
func inOwnChat(req *turn.Request) bool {
	own := req.Admission.Session.Of(req.Agent())
	return own != turn.NewSessionKey(req.Agent(), turn.MainSession) && strings.HasPrefix(string(req.Session)+":", string(own)+":")
}
