package config

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// Cron configures scheduled jobs.
type Cron struct {
	Enabled bool `json:"enabled"`
}

func (c *Cron) defaults() { c.Enabled = true }

// Heartbeat has an agent go through its HEARTBEAT.md now and then.
type Heartbeat struct {
	Every Duration `json:"every"`
	// Target is "last", "none" or a channel, and To a chat on it.
	Target      string `json:"target"`
	To          string `json:"to"`
	Prompt      string `json:"prompt"`
	Model       string `json:"model"`
	AckMaxChars int    `json:"ackMaxChars" min:"0"`
	ActiveHours struct {
		Start    TimeOfDay `json:"start"`
		End      TimeOfDay `json:"end"`
		Timezone string    `json:"timezone" format:"timezone"`
	} `json:"activeHours"`
}

func (h *Heartbeat) defaults() {
	h.Every, h.Target, h.AckMaxChars = Duration(30*time.Minute), "last", 300
}

func (h *Heartbeat) check() error {
	if h.Every != 0 && time.Duration(h.Every) < time.Minute {
		return errors.New(`every must be a minute or more, or "0m" for no heartbeat`)
	}
	return nil
}

// A TimeOfDay is written as "08:30", and counts minutes from midnight.
type TimeOfDay int

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	parsed, err := time.Parse("15:04", strings.Replace(string(text), "24:00", "00:00", 1))
	*t = TimeOfDay(60*parsed.Hour() + parsed.Minute())
	if err != nil {
		return fmt.Errorf(`%q is not a time of day; write it as "08:30" or "22:00"`, text)
	}
	return nil
}

// Hooks lets other programs start work over HTTP.
type Hooks struct {
	Enabled                bool          `json:"enabled"`
	Token                  Secret        `json:"token"`
	Path                   string        `json:"path"`
	Role                   turn.Role     `json:"role"`
	MaxBodyBytes           int           `json:"maxBodyBytes" min:"1" max:"4000000"`
	AllowRequestSessionKey bool          `json:"allowRequestSessionKey"`
	AllowedAgentIDs        []string      `json:"allowedAgentIds"`
	Mappings               []HookMapping `json:"mappings"`
}

func (h *Hooks) defaults() { h.Path, h.Role, h.MaxBodyBytes = "/hooks", turn.Owner, 256<<10 }

func (h *Hooks) check() error {
	h.Path = "/" + strings.Trim(h.Path, "/")
	if h.Path == "/" || strings.ContainsAny(h.Path, "{} \t") {
		return errors.New(`path must look like "/hooks"`)
	}
	if h.Enabled && len(h.Token) < 16 {
		return errors.New("hooks need a token of their own, of 16 characters or more; `openssl rand -hex 24` makes one")
	}
	return nil
}

// A HookMapping turns another program's payload into a message.
type HookMapping struct {
	ID    string `json:"id"`
	Match struct {
		Path   string `json:"path"`
		Source string `json:"source"`
	} `json:"match"`
	Action          string `json:"action" enum:"agent,wake"`
	WakeMode        string `json:"wakeMode" enum:"now,next-heartbeat"`
	Name            string `json:"name"`
	AgentID         string `json:"agentId"`
	SessionKey      string `json:"sessionKey"`
	MessageTemplate string `json:"messageTemplate"`
	TextTemplate    string `json:"textTemplate"`
	Deliver         bool   `json:"deliver"`
	Channel         string `json:"channel"`
	To              string `json:"to"`
	Model           string `json:"model"`
	Thinking        string `json:"thinking"`
	TimeoutSeconds  int    `json:"timeoutSeconds" min:"0"`
}

func (m *HookMapping) defaults() { m.Action, m.Deliver = "agent", true }

func (m *HookMapping) check() error {
	if m.MessageTemplate == "" && m.TextTemplate == "" {
		return errors.New(`a mapping needs a messageTemplate, such as "New issue: {{issue.title}}"`)
	}
	return nil
}

// SubagentLimits bound all delegation.
type SubagentLimits struct {
	// MaxConcurrent is how many a session may have at work, descendants included.
	MaxConcurrent     int    `json:"maxConcurrent" min:"1"`
	MaxPerTurn        int    `json:"maxPerTurn" min:"1"`
	MaxSpawnDepth     int    `json:"maxSpawnDepth" min:"1" max:"5"`
	Model             string `json:"model"`
	RunTimeoutSeconds int    `json:"runTimeoutSeconds" min:"0"`
}

func (s *SubagentLimits) defaults() { s.MaxConcurrent, s.MaxPerTurn, s.MaxSpawnDepth = 8, 50, 1 }

// A Subagent is a kind of helper that the `task` tool can start.
type Subagent struct {
	Description  string   `json:"description"`
	SystemPrompt string   `json:"systemPrompt"`
	Tools        []string `json:"tools"`
	Model        string   `json:"model"`
	Output       string   `json:"output" enum:"caller,main_agent,channel"`
}

// Interpreter configures the `eval` tool. Its limits hold for saved workflows too.
type Interpreter struct {
	Enabled bool `json:"enabled"`
	// AllowTools adds to the tools that a script may call.
	AllowTools []string `json:"allowTools"`
	// Timeout counts the seconds that a script computes, and not those that it waits.
	Timeout                int   `json:"timeout" min:"1" max:"600"`
	MemoryLimit            Bytes `json:"memoryLimit"`
	MaxCalls               int   `json:"maxPtcCalls" min:"0"`
	MaxResultChars         int   `json:"maxResultChars" min:"100"`
	MaxConcurrentSubagents int   `json:"maxConcurrentSubagents" min:"1" max:"64"`
}

func (i *Interpreter) defaults() {
	*i = Interpreter{Enabled: true, Timeout: 5, MemoryLimit: 64 << 20, MaxCalls: 256, MaxResultChars: 4000, MaxConcurrentSubagents: 4}
}

// Workflows configures named routines.
type Workflows struct {
	Enabled           bool `json:"enabled"`
	MaxConcurrentRuns int  `json:"maxConcurrentRuns" min:"1"`
	MaxStepsPerRun    int  `json:"maxStepsPerRun" min:"1"`
	MaxDepth          int  `json:"maxDepth" min:"1" max:"5"`
}

func (w *Workflows) defaults() {
	*w = Workflows{Enabled: true, MaxConcurrentRuns: 16, MaxStepsPerRun: 1000, MaxDepth: 2}
}
