package schedule

// Config configures scheduled jobs.
type Config struct {
	Enabled bool `json:"enabled"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() { c.Enabled = true }
