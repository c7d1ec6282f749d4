package gateway

import "github.com/chela-agent/chela/internal/rpc"

// PluginStatus describes a plugin.
type PluginStatus struct {
	ID          string `json:"id"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Dir         string `json:"dir"`
	// State is "disabled", "running" or "failed", for the reason in Error.
	State string `json:"state"`
	Error string `json:"error,omitzero"`
	// Adds names what it has registered, and Ignored what has no effect here.
	Adds    []string `json:"adds"`
	Ignored []string `json:"ignored"`
}

// PluginsList lists the plugins.
var PluginsList = rpc.Method[rpc.None, []PluginStatus]{Name: "plugins.list", Scope: rpc.Read, Summary: "List the plugins, with what each adds or why it has failed"}
