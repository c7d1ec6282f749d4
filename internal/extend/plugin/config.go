package plugin

import (
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
)

// Config configures JavaScript and TypeScript plugins. None runs unless it is enabled.
type Config struct {
	Enabled bool `json:"enabled"`
	// Node is the program that runs them.
	Node string `json:"node"`
	Load struct {
		// Paths are folders of single plugins, beside those that are installed.
		Paths []string `json:"paths"`
	} `json:"load"`
	Entries map[string]Entry `json:"entries"`
	// Channels says who may write on the channels that plugins add, by id.
	Channels map[string]channel.Config `json:"channels"`
	// Env adds to the few variables that plugins get.
	Env           map[string]setting.Secret `json:"env"`
	HookTimeoutMs int                       `json:"hookTimeoutMs" min:"100" max:"60000"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() { c.Enabled, c.HookTimeoutMs = true, 5000 }

// An Entry is the settings of one plugin.
type Entry struct {
	Enabled bool           `json:"enabled"`
	Config  map[string]any `json:"config"`
}

// Find reads the plugins that the config can enable.
func (c Config) Find(host setting.Host) []Found { return Find(host.Home, host.Paths(c.Load.Paths)) }

// enabled returns the ids of the plugins that are to run.
func (c Config) enabled() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Entries)), func(id string) bool { return !c.Enabled || !c.Entries[id].Enabled })
}

// environ returns all of the sidecar's environment.
func (c Config) environ(vars setting.Vars) (environ []string) {
	for _, name := range []string{"PATH", "HOME", "LANG", "TZ", "TMPDIR", "SYSTEMROOT"} {
		if value := vars.Get(name); value != "" {
			environ = append(environ, name+"="+value)
		}
	}
	for name, value := range c.Env {
		environ = append(environ, name+"="+string(value))
	}
	return environ
}
