package policy

import (
	"errors"

	"github.com/chela-agent/chela/internal/turn"
)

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
	DefaultRole turn.Role                `json:"defaultRole"`
	Roles       map[turn.Role]RoleConfig `json:"roles"`
}

// SetDefaults implements [setting.Defaulter].
func (p *Permissions) SetDefaults() { p.DefaultRole = turn.Member }

// Validate implements [setting.Validator].
func (p *Permissions) Validate() error {
	if _, redefined := p.Roles[turn.Owner]; redefined {
		return errors.New("the owner role cannot be changed; narrow it with tools.deny, or define another role")
	}
	return nil
}

// A RoleConfig lists what its holders may use. A list that is left out grants nothing,
// except that of agents.
type RoleConfig struct {
	Tools     []string `json:"tools"`
	Subagents []string `json:"subagents"`
	Workflows []string `json:"workflows"`
	Agents    []string `json:"agents"`
	Sessions  string   `json:"sessions" enum:"own,all"`
	Memory    string   `json:"memory" enum:"none,own,all"`
}

// SetDefaults implements [setting.Defaulter].
func (r *RoleConfig) SetDefaults() { r.Agents, r.Sessions, r.Memory = []string{"*"}, "own", "own" }
