package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// Skills configures skills.
type Skills struct {
	AllowBundled []string `json:"allowBundled"`
	Load         struct {
		ExtraDirs []string `json:"extraDirs"`
		Watch     bool     `json:"watch"`
	} `json:"load"`
	Limits struct {
		MaxSkillsPromptChars int `json:"maxSkillsPromptChars" min:"0"`
	} `json:"limits"`
	Entries map[string]SkillEntry `json:"entries"`
}

func (s *Skills) defaults() { s.Load.Watch, s.Limits.MaxSkillsPromptChars = true, 5000 }

// A SkillEntry holds the owner's settings for one skill.
type SkillEntry struct {
	Enabled bool `json:"enabled"`
	// APIKey never enters a command. The proxy adds it to requests for Hosts.
	APIKey    Secret    `json:"apiKey"`
	APIKeyEnv string    `json:"apiKeyEnv"`
	Hosts     []KeyHost `json:"hosts"`
	// Env enters the owner's commands as it is, so they can read it.
	Env map[string]Secret `json:"env"`
	// Config is the skill's own, in any shape.
	Config map[string]any `json:"config"`
}

func (e *SkillEntry) defaults() { e.Enabled = true }

var notInVariable = lazy.Regexp(`\W`)

func (e *SkillEntry) check() error {
	if notInVariable().MatchString(e.APIKeyEnv) {
		return fmt.Errorf("apiKeyEnv: %q is not the name of a variable; use letters, digits and _", e.APIKeyEnv)
	}
	for name := range e.Env {
		if name == "" || notInVariable().MatchString(name) {
			return fmt.Errorf("env: %q is not the name of a variable; use letters, digits and _", name)
		}
	}
	return nil
}

// KeyVariable returns the variable that holds the placeholder of the named skill's key.
func (e SkillEntry) KeyVariable(skill, primaryEnv string) string {
	return cmp.Or(e.APIKeyEnv, primaryEnv, strings.ToUpper(notInVariable().ReplaceAllString(skill, "_"))+"_API_KEY")
}

// A KeyHost is a [HostPattern], after "http://" if the key may travel unencrypted.
type KeyHost string

func (h *KeyHost) check() error {
	pattern := HostPattern(strings.TrimPrefix(string(*h), "http://"))
	if pattern == "*" {
		return errors.New("a key for every host could be sent to anyone; name its hosts")
	}
	return pattern.check()
}
