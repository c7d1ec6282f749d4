package canvas

// Config configures the server of pages that the agent writes.
type Config struct {
	Enabled bool `json:"enabled"`
	// Port is 0 for the one after the gateway's.
	Port int `json:"port" min:"0" max:"65535"`
	// PublicURL is where other devices reach that port.
	PublicURL string `json:"publicUrl" format:"url"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() { c.Enabled = true }
