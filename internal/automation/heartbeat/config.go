package heartbeat

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
)

// Config has an agent go through its HEARTBEAT.md now and then.
type Config struct {
	Every setting.Duration `json:"every"`
	// Target is "last", "none" or a channel, and To a chat on it.
	Target      string `json:"target"`
	To          string `json:"to"`
	Prompt      string `json:"prompt"`
	Model       string `json:"model"`
	AckMaxChars int    `json:"ackMaxChars" min:"0"`
	ActiveHours struct {
		Start    setting.TimeOfDay `json:"start"`
		End      setting.TimeOfDay `json:"end"`
		Timezone string            `json:"timezone" format:"timezone"`
	} `json:"activeHours"`
}

// SetDefaults implements [setting.Defaulter].
func (h *Config) SetDefaults() {
	h.Every, h.Target, h.AckMaxChars = setting.Duration(30*time.Minute), "last", 300
}

// Validate implements [setting.Validator].
func (h *Config) Validate() error {
	if h.Every != 0 && time.Duration(h.Every) < time.Minute {
		return errors.New(`every must be a minute or more, or "0m" for no heartbeat`)
	}
	return nil
}
