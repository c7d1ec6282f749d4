package config

// Plugins configures JavaScript and TypeScript plugins. None runs unless it is enabled.
type Plugins struct {
	Enabled bool `json:"enabled"`
	// Node is the program that runs them.
	Node string `json:"node"`
	Load struct {
		// Paths are folders of single plugins, beside those that are installed.
		Paths []string `json:"paths"`
	} `json:"load"`
	Entries map[string]Plugin `json:"entries"`
	// Channels says who may write on the channels that plugins add, by id.
	Channels map[string]Channel `json:"channels"`
	// Env adds to the few variables that plugins get.
	Env           map[string]Secret `json:"env"`
	HookTimeoutMs int               `json:"hookTimeoutMs" min:"100" max:"60000"`
}

func (p *Plugins) defaults() { p.Enabled, p.HookTimeoutMs = true, 5000 }

// A Plugin is the settings of one plugin.
type Plugin struct {
	Enabled bool           `json:"enabled"`
	Config  map[string]any `json:"config"`
}
