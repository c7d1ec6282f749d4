package schedule

import "github.com/chela-agent/chela/internal/base/setting"

// Config configures scheduled jobs.
type Config struct {
	Enabled bool `json:"enabled"`
	// WebhookToken goes with every request to a job's webhook.
	WebhookToken setting.Secret `json:"webhookToken"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() { c.Enabled = true }
