package chela

import (
	"strings"
)

// A Role says what its holders may use. A list that is left out grants nothing; "*"
// grants all. Tools may name groups, such as "group:web".
type Role struct {
	Tools     []string `json:"tools,omitzero"`
	Subagents []string `json:"subagents,omitzero"`
	Workflows []string `json:"workflows,omitzero"`
}

// AddRole defines a role, or adds to one that the config defines.
func (a *App) AddRole(name string, r Role) { a.set(r, "permissions", "roles", name) }

// An Agent is a further assistant, with its own workspace and history.
type Agent struct {
	// ID is what /agent and [Message.Agent] take, and Name what it calls itself.
	ID, Name     string
	SystemPrompt string
	// Model is "provider/model". Empty means that of all agents.
	Model string
	// Tools, unless it is nil, names the only tools that it has.
	Tools []string
}

// AddAgent adds an agent beside the config's, whose default one stays the default.
func (a *App) AddAgent(agent Agent) {
	type tools struct {
		Allow []string `json:"allow,omitzero"`
		Deny  []string `json:"deny,omitzero"`
	}
	rules := tools{Allow: agent.Tools}
	if agent.Tools != nil && len(agent.Tools) == 0 {
		// In the config, an empty list would allow every tool.
		rules = tools{Deny: []string{"*"}}
	}
	a.set(struct {
		Name  string `json:"name,omitzero"`
		Model string `json:"model,omitzero"`
		Tools tools  `json:"tools,omitzero"`
		Extra bool   `json:"additional"`
	}{agent.Name, agent.Model, rules, true}, "agents", "entries", agent.ID)
	a.instruct(strings.ToLower(agent.ID), agent.SystemPrompt)
}

// A Subagent is a kind of helper that the `task` tool can start.
type Subagent struct {
	Name, Description, SystemPrompt string
	Model                           string
	// Tools, unless it is nil, narrows those of its caller.
	Tools []string
	// ToChat sends its result straight to the chat, and its caller only a note.
	ToChat bool
}

// AddSubagent adds a kind of subagent.
func (a *App) AddSubagent(s Subagent) {
	a.check("subagent", s.Name, true, nil, nil)
	output := "caller"
	if s.ToChat {
		output = "channel"
	}
	a.set(struct {
		Description  string   `json:"description"`
		SystemPrompt string   `json:"systemPrompt"`
		Model        string   `json:"model"`
		Tools        []string `json:"tools,omitzero"`
		Output       string   `json:"output"`
	}{s.Description, s.SystemPrompt, s.Model, s.Tools, output}, "agents", "subagents", s.Name)
}
