package config

// Backend says where files are kept.
type Backend struct {
	Backend string `json:"backend" enum:"local_shell,filesystem,state,store"`
}

func (b *Backend) defaults() { b.Backend = "local_shell" }

// Canvas configures the server of pages that the agent writes.
type Canvas struct {
	Enabled bool `json:"enabled"`
	// Port is 0 for the one after the gateway's.
	Port int `json:"port" min:"0" max:"65535"`
	// PublicURL is where other devices reach that port.
	PublicURL string `json:"publicUrl" format:"url"`
}

func (c *Canvas) defaults() { c.Enabled = true }
