package backend

// Config says where files are kept.
type Config struct {
	Backend string `json:"backend" enum:"local_shell,filesystem,state,store"`
}

// SetDefaults implements [setting.Defaulter].
func (b *Config) SetDefaults() { b.Backend = "local_shell" }
