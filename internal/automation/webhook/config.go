package webhook

import (
	"errors"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/turn"
)

// Config lets other programs start work over HTTP.
type Config struct {
	Enabled                bool            `json:"enabled"`
	Token                  setting.Secret  `json:"token"`
	Path                   string          `json:"path"`
	Role                   turn.Role       `json:"role"`
	MaxBodyBytes           int             `json:"maxBodyBytes" min:"1" max:"4000000"`
	AllowRequestSessionKey bool            `json:"allowRequestSessionKey"`
	AllowedAgentIDs        []string        `json:"allowedAgentIds"`
	Mappings               []MappingConfig `json:"mappings"`
}

// SetDefaults implements [setting.Defaulter].
func (h *Config) SetDefaults() { h.Path, h.Role, h.MaxBodyBytes = "/hooks", turn.Webhook, 256<<10 }

// Validate implements [setting.Validator].
func (h *Config) Validate() error {
	h.Path = "/" + strings.Trim(h.Path, "/")
	if h.Path == "/" || strings.ContainsAny(h.Path, "{} \t") {
		return errors.New(`path must look like "/hooks"`)
	}
	onlySigned := h.Token == "" && len(h.Mappings) > 0 && !slices.ContainsFunc(h.Mappings, func(m MappingConfig) bool { return m.Signature == "" })
	if h.Enabled && len(h.Token) < 16 && !onlySigned {
		return errors.New("hooks need a token of their own, of 16 characters or more; `openssl rand -hex 24` makes one")
	}
	return nil
}

// A MappingConfig turns another program's payload into a message.
type MappingConfig struct {
	ID    string `json:"id"`
	Match struct {
		Path   string `json:"path"`
		Source string `json:"source"`
	} `json:"match"`
	// Signature says how the sender signs with Secret, which then takes the place of the token.
	Signature string         `json:"signature" enum:"github,standard"`
	Secret    setting.Secret `json:"secret"`
	// Role replaces that of all hooks.
	Role            turn.Role `json:"role"`
	Action          string    `json:"action" enum:"agent,wake"`
	WakeMode        string    `json:"wakeMode" enum:"now,next-heartbeat"`
	Name            string    `json:"name"`
	AgentID         string    `json:"agentId"`
	SessionKey      string    `json:"sessionKey"`
	MessageTemplate string    `json:"messageTemplate"`
	TextTemplate    string    `json:"textTemplate"`
	Deliver         bool      `json:"deliver"`
	Channel         string    `json:"channel"`
	To              string    `json:"to"`
	Model           string    `json:"model"`
	Thinking        string    `json:"thinking"`
	TimeoutSeconds  int       `json:"timeoutSeconds" min:"0"`
}

// SetDefaults implements [setting.Defaulter].
func (m *MappingConfig) SetDefaults() { m.Action, m.Deliver = "agent", true }

// Validate implements [setting.Validator].
func (m *MappingConfig) Validate() error {
	if m.MessageTemplate == "" && m.TextTemplate == "" {
		return errors.New(`a mapping needs a messageTemplate, such as "New issue: {{issue.title}}"`)
	}
	switch path := strings.Trim(m.Match.Path, "/"); {
	case m.Signature == "" && m.Secret == "":
		return nil
	case m.Signature == "" || m.Secret == "":
		return errors.New(`a signed mapping needs both signature ("github" or "standard") and the secret that its sender has`)
	case path == "" || path == "wake" || path == "agent":
		return errors.New(`a signed mapping needs a match.path of its own, such as "github"`)
	}
	_, err := m.verifier()
	return err
}
