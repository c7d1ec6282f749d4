// Package config reads chela.json.
//
// The structs here are the schema. A field's `json` tag is its key; `enum`, `min`,
// `max` and `format` tags constrain its value; a type's `defaults` method fills it
// before it is read, and its `check` method judges it afterwards.
package config

import (
	"path/filepath"
	"strings"
)

// Config is the whole of chela.json, with defaults applied.
type Config struct {
	Env          EnvBlock     `json:"env"`
	Gateway      Gateway      `json:"gateway"`
	Models       Models       `json:"models"`
	Agents       Agents       `json:"agents"`
	Bindings     []Binding    `json:"bindings"`
	Session      Session      `json:"session"`
	Cron         Cron         `json:"cron"`
	Hooks        Hooks        `json:"hooks"`
	Interpreter  Interpreter  `json:"interpreter"`
	Workflows    Workflows    `json:"workflows"`
	Messages     Messages     `json:"messages"`
	Channels     Channels     `json:"channels"`
	Tools        Tools        `json:"tools"`
	Permissions  Permissions  `json:"permissions"`
	Browser      Browser      `json:"browser"`
	Canvas       Canvas       `json:"canvasHost"`
	Approvals    Approvals    `json:"approvals"`
	Budget       Budget       `json:"budget"`
	Skills       Skills       `json:"skills"`
	MCP          MCP          `json:"mcp"`
	PastedMCP    MCPServers   `json:"mcpServers"`
	Plugins      Plugins      `json:"plugins"`
	LocalModel   LocalModel   `json:"localModel"`
	Bus          Bus          `json:"bus"`
	Checkpointer Checkpointer `json:"checkpointer"`
	Logging      Logging      `json:"logging"`

	// Home is the folder that the config came from.
	Home string
	// Vars is the process's environment over .env over the config's own.
	Vars Vars
	// Secrets holds the value of every [Secret] in the config.
	Secrets []string
	// Files holds the text of each file that was read, by its path.
	Files map[string]string
	// Warnings are about keys that are passed over.
	Warnings []string
	// Digests maps each key that was set to a hash of its value, by which a change shows.
	Digests map[string]string
	// References holds the texts in which variables were filled in.
	References []Reference
}

// Gateway configures the HTTP server.
type Gateway struct {
	Mode string `json:"mode" enum:"local"`
	Port int    `json:"port" min:"0" max:"65535"`
	Bind string `json:"bind" enum:"loopback,lan"`
	Auth struct {
		Mode  string `json:"mode" enum:"token"`
		Token Secret `json:"token"`
	} `json:"auth"`
	HTTP struct {
		Endpoints struct {
			ChatCompletions struct {
				Enabled bool `json:"enabled"`
			} `json:"chatCompletions"`
			Responses struct {
				Enabled bool `json:"enabled"`
			} `json:"responses"`
		} `json:"endpoints"`
	} `json:"http"`
	ControlUI struct {
		// AllowedOrigins are the pages, besides the gateway's own, that may open a socket.
		AllowedOrigins []string `json:"allowedOrigins"`
	} `json:"controlUi"`
	TLS struct {
		Enabled  bool   `json:"enabled"`
		CertPath string `json:"certPath"`
		KeyPath  string `json:"keyPath"`
	} `json:"tls"`
	ShutdownSeconds int `json:"shutdownSeconds" min:"0"`
}

func (g *Gateway) defaults() {
	g.Port, g.Bind, g.ShutdownSeconds = 18789, "loopback", 20
	g.HTTP.Endpoints.ChatCompletions.Enabled, g.HTTP.Endpoints.Responses.Enabled = true, true
}

// Logging configures the log.
type Logging struct {
	Level string `json:"level" enum:"debug,info,warn,error"`
	// MaxFileBytes is the size at which the log file is set aside, and KeepFiles how many of those stay.
	MaxFileBytes int `json:"maxFileBytes" min:"1000"`
	KeepFiles    int `json:"keepFiles" min:"1" max:"1000"`
}

func (l *Logging) defaults() { l.Level, l.MaxFileBytes, l.KeepFiles = "info", 10_000_000, 4 }

// Path resolves a path from the config: "~" is the user's home folder, and a
// relative path starts at Chela's.
func (c *Config) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/') {
		return filepath.Join(c.Vars.Get("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(c.Home, path)
}
