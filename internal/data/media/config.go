package media

import (
	"errors"

	"github.com/chela-agent/chela/internal/base/setting"
)

// Config configures the files that come from chats and go to them.
type Config struct {
	MaxMB int `json:"maxMb" min:"1" max:"500"`
	// KeepDays and KeepMB bound the received files of one folder.
	KeepDays int   `json:"keepDays" min:"1" max:"36500"`
	KeepMB   int   `json:"keepMb" min:"1"`
	Audio    Audio `json:"audio"`
}

// SetDefaults implements [setting.Defaulter].
func (m *Config) SetDefaults() { m.MaxMB, m.KeepDays, m.KeepMB = 50, 30, 1000 }

// Audio says how recordings become text: by an OpenAI-compatible service, or by a command.
type Audio struct {
	BaseURL  string         `json:"baseUrl" format:"url"`
	APIKey   setting.Secret `json:"apiKey"`
	Model    string         `json:"model"`
	Language string         `json:"language"`
	Command  []string       `json:"command"`
}

// Validate implements [setting.Validator].
func (a *Audio) Validate() error {
	if a.BaseURL != "" && len(a.Command) > 0 {
		return errors.New("set baseUrl or command, not both")
	}
	return nil
}
