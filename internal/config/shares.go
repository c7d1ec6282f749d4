package config

import "github.com/chela-agent/chela/internal/safety/sandbox/checkup"

// Shares lists the folders that the owners' commands are granted besides the workspace.
func (c *Config) Shares() []checkup.Share {
	return checkup.Shares(c.Paths(c.Tools.Exec.Folders.Read), c.Paths(c.Tools.Exec.Folders.Write))
}
