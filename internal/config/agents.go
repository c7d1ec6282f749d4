package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/automation/delegate"
	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/engine/middleware"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/safety/policy"
)

// Agents configures who answers.
type Agents struct {
	Defaults AgentDefaults `json:"defaults"`
	List     []Agent       `json:"list"`
	// Entries are more agents, by id.
	Entries   map[string]Agent               `json:"entries"`
	Subagents map[string]delegate.TypeConfig `json:"subagents"`
	Backend   backend.Config                 `json:"backend"`
	middleware.Config
}

// AgentDefaults holds what all agents share, and what one may override.
type AgentDefaults struct {
	models.Defaults
	MemorySearch           memory.Config         `json:"memorySearch"`
	Learning               memory.LearningConfig `json:"learning"`
	Heartbeat              heartbeat.Config      `json:"heartbeat"`
	Subagents              delegate.Limits       `json:"subagents"`
	Workspace              string                `json:"workspace"`
	UserTimezone           string                `json:"userTimezone" format:"timezone"`
	TimeoutSeconds         int                   `json:"timeoutSeconds" min:"1"`
	MaxConcurrent          int                   `json:"maxConcurrent" min:"1"`
	MaxSteps               int                   `json:"maxSteps" min:"0"`
	SkipBootstrap          bool                  `json:"skipBootstrap"`
	BootstrapMaxChars      int                   `json:"bootstrapMaxChars" min:"100"`
	BootstrapTotalMaxChars int                   `json:"bootstrapTotalMaxChars" min:"100"`
	PromptVars             map[string]string     `json:"promptVars"`
	Compaction             struct {
		KeepRecentTokens int `json:"keepRecentTokens" min:"0"`
	} `json:"compaction"`
}

// SetDefaults implements [setting.Defaulter].
func (d *AgentDefaults) SetDefaults() {
	d.Workspace, d.Compaction.KeepRecentTokens = "workspace", 20_000
	d.TimeoutSeconds, d.MaxConcurrent = 3600, 16
	d.BootstrapMaxChars, d.BootstrapTotalMaxChars = 20_000, 150_000
}

// An Agent has its own workspace, model and history.
type Agent struct {
	ID      string `json:"id"`
	Default bool   `json:"default"`
	// Additional keeps the agent from being the default by coming first.
	Additional bool              `json:"additional"`
	Name       string            `json:"name"`
	Workspace  string            `json:"workspace"`
	Model      models.Choice     `json:"model"`
	Tools      policy.ToolPolicy `json:"tools"`
	Heartbeat  *heartbeat.Config `json:"heartbeat"`
	Subagents  struct {
		// AllowAgents names the other agents that this one may hand work to, or "*".
		AllowAgents []string `json:"allowAgents"`
	} `json:"subagents"`
}

var agentID = lazy.Regexp(`^[a-z0-9_-]{1,64}$`)

func checkAgentID(a *Agent) error {
	a.ID = strings.ToLower(a.ID)
	if !agentID().MatchString(a.ID) || a.ID == "default" {
		return fmt.Errorf(`an agent needs an id of up to 64 letters, digits, - and _, other than "default"; %q is not one`, a.ID)
	}
	return nil
}

// Validate implements [setting.Validator].
func (a *Agents) Validate() error {
	seen := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(a.Entries)) {
		agent := a.Entries[id]
		agent.ID = id
		a.List = append(a.List, agent)
	}
	for i := range a.List {
		agent := &a.List[i]
		if err := checkAgentID(agent); err != nil {
			return err
		}
		if seen[agent.ID] {
			return fmt.Errorf("two agents have the id %q; rename one", agent.ID)
		}
		seen[agent.ID] = true
	}
	return nil
}

// Zone returns the owner's time zone: the configured one, else the host's.
func (c *Config) Zone() *time.Location {
	if zone, err := time.LoadLocation(c.Agents.Defaults.UserTimezone); err == nil && c.Agents.Defaults.UserTimezone != "" {
		return zone
	}
	return time.Local
}

// AgentList returns every agent with its defaults filled in, the default one first.
func (c *Config) AgentList() []Agent {
	agents := append([]Agent(nil), c.Agents.List...)
	if i := slices.IndexFunc(agents, func(a Agent) bool { return !a.Additional || a.ID == "main" }); i < 0 {
		agents = slices.Insert(agents, 0, Agent{ID: "main"})
	} else {
		agents[0], agents[i] = agents[i], agents[0]
	}
	for i, agent := range agents {
		if agent.Default {
			agents[0], agents[i] = agent, agents[0]
			break
		}
	}
	for i := range agents {
		agent := &agents[i]
		agent.Default = i == 0
		if agent.Name == "" {
			agent.Name = "Chela"
		}
		if agent.Model.Primary == "" {
			agent.Model = c.Agents.Defaults.Model
		}
		switch {
		case agent.Workspace != "":
		case agent.Default:
			agent.Workspace = c.Agents.Defaults.Workspace
		default:
			agent.Workspace = "workspace-" + agent.ID
		}
		agent.Workspace = c.Path(agent.Workspace)
	}
	return agents
}

// FeatureAgents returns what every feature may know of the agents, the default one first.
func (c *Config) FeatureAgents() (agents []feature.Agent) {
	for _, agent := range c.AgentList() {
		agents = append(agents, feature.Agent{ID: agent.ID, Name: agent.Name, Workspace: agent.Workspace})
	}
	return agents
}

// ByAgent returns one setting of every agent, by the agent's id.
func ByAgent[T any](c *Config, pick func(Agent) T) map[string]T {
	picked := map[string]T{}
	for _, agent := range c.AgentList() {
		picked[agent.ID] = pick(agent)
	}
	return picked
}
