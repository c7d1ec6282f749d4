package config

import (
	"errors"

	"github.com/chela-agent/chela/internal/turn"
)

// Tools configures what the model can do.
type Tools struct {
	ToolPolicy
	Exec  Exec  `json:"exec"`
	Web   Web   `json:"web"`
	Media Media `json:"media"`
	// MaxResultBytes is how much of one result the model sees at a time.
	MaxResultBytes int `json:"maxResultBytes" min:"1000"`
}

func (t *Tools) defaults() { t.MaxResultBytes = 30_000 }

// A ToolList narrows the tools.
type ToolList struct {
	Allow     []string `json:"allow"`
	AlsoAllow []string `json:"alsoAllow"`
	Deny      []string `json:"deny"`
}

// ToolRules narrow the tools, starting from a profile.
type ToolRules struct {
	ToolList
	Profile string `json:"profile" enum:"minimal,coding,messaging,full"`
}

// A ToolPolicy adds rules by "provider" or "provider/model".
type ToolPolicy struct {
	ToolRules
	ByProvider map[string]ToolRules `json:"byProvider"`
}

// Permissions says what senders may do.
type Permissions struct {
	DefaultRole turn.Role          `json:"defaultRole"`
	Roles       map[turn.Role]Role `json:"roles"`
}

func (p *Permissions) defaults() { p.DefaultRole = turn.Member }

func (p *Permissions) check() error {
	if _, redefined := p.Roles[turn.Owner]; redefined {
		return errors.New("the owner role cannot be changed; narrow it with tools.deny, or define another role")
	}
	return nil
}

// A Role lists what its holders may use. A list that is left out grants nothing,
// except that of agents.
type Role struct {
	Tools     []string `json:"tools"`
	Subagents []string `json:"subagents"`
	Workflows []string `json:"workflows"`
	Agents    []string `json:"agents"`
	Sessions  string   `json:"sessions" enum:"own,all"`
	Memory    string   `json:"memory" enum:"none,own,all"`
}

func (r *Role) defaults() { r.Agents, r.Sessions, r.Memory = []string{"*"}, "own", "own" }

// Approvals configures questions to the owner.
type Approvals struct {
	TimeoutMinutes int `json:"timeoutMinutes" min:"1" max:"525600"`
}

func (a *Approvals) defaults() { a.TimeoutMinutes = 30 }
