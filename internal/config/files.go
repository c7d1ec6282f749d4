package config

// Backend says where files are kept.
type Backend struct {
	Backend string `json:"backend" enum:"local_shell,filesystem,state,store"`
}

func (b *Backend) defaults() { b.Backend = "local_shell" }

// Canvas configures the server of pages that the agent writes.
type Canvas struct{}
