package skill

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// Config configures skills.
type Config struct {
	AllowBundled []string `json:"allowBundled"`
	Load         struct {
		ExtraDirs []string `json:"extraDirs"`
		Watch     bool     `json:"watch"`
	} `json:"load"`
	Limits struct {
		MaxSkillsPromptChars int `json:"maxSkillsPromptChars" min:"0"`
	} `json:"limits"`
	Entries map[string]EntryConfig `json:"entries"`
}

// SetDefaults implements [setting.Defaulter].
func (s *Config) SetDefaults() { s.Load.Watch, s.Limits.MaxSkillsPromptChars = true, 5000 }

// An EntryConfig holds the owner's settings for one skill.
type EntryConfig struct {
	Enabled bool `json:"enabled"`
	// Agents turns an enabled skill off for the agents that it gives false.
	Agents map[string]bool `json:"agents"`
	// APIKey never enters a command. The proxy adds it to requests for Hosts.
	APIKey    setting.Secret `json:"apiKey"`
	APIKeyEnv string         `json:"apiKeyEnv"`
	Hosts     []KeyHost      `json:"hosts"`
	// Env enters the owner's commands. A secret in it is treated as APIKey is, unless
	// ReadableEnv names it.
	Env         map[string]setting.Secret `json:"env"`
	ReadableEnv []string                  `json:"readableEnv"`
	// Config is the skill's own, in any shape.
	Config map[string]any `json:"config"`
}

// SetDefaults implements [setting.Defaulter].
func (e *EntryConfig) SetDefaults() { e.Enabled = true }

// Validate implements [setting.Validator].
func (e *EntryConfig) Validate() error {
	if notInVariable().MatchString(e.APIKeyEnv) {
		return fmt.Errorf("apiKeyEnv: %q is not the name of a variable; use letters, digits and _", e.APIKeyEnv)
	}
	for name := range e.Env {
		if name == "" || notInVariable().MatchString(name) {
			return fmt.Errorf("env: %q is not the name of a variable; use letters, digits and _", name)
		}
	}
	for _, name := range e.ReadableEnv {
		if _, ok := e.Env[name]; !ok {
			return fmt.Errorf("readableEnv: env has no %q; add it there, or remove it here", name)
		}
	}
	return nil
}

// KeyVariable returns the variable that holds the placeholder of the named skill's key.
func (e EntryConfig) KeyVariable(skill, primaryEnv string) string {
	return cmp.Or(e.APIKeyEnv, primaryEnv, strings.ToUpper(notInVariable().ReplaceAllString(skill, "_"))+"_API_KEY")
}

// A KeyHost is a [netguard.HostPattern], after "http://" if the key may travel unencrypted.
type KeyHost string

// Validate implements [setting.Validator].
func (h *KeyHost) Validate() error {
	pattern := netguard.HostPattern(strings.TrimPrefix(string(*h), "http://"))
	if pattern == "*" {
		return errors.New("a key for every host could be sent to anyone; name its hosts")
	}
	return pattern.Validate()
}

var notInVariable = lazy.Regexp(`\W`)
