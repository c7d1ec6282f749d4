package script

import (
	"github.com/chela-agent/chela/internal/base/setting"
)

// Config configures the `eval` tool. Its limits hold for saved workflows too.
type Config struct {
	Enabled bool `json:"enabled"`
	// AllowTools adds to the tools that a script may call.
	AllowTools []string `json:"allowTools"`
	// Timeout counts the seconds that a script computes, and not those that it waits.
	Timeout                int           `json:"timeout" min:"1" max:"600"`
	MemoryLimit            setting.Bytes `json:"memoryLimit"`
	MaxCalls               int           `json:"maxPtcCalls" min:"0"`
	MaxResultChars         int           `json:"maxResultChars" min:"100"`
	MaxConcurrentSubagents int           `json:"maxConcurrentSubagents" min:"1" max:"64"`
}

// SetDefaults implements [setting.Defaulter].
func (i *Config) SetDefaults() {
	*i = Config{Enabled: true, Timeout: 5, MemoryLimit: 64 << 20, MaxCalls: 256, MaxResultChars: 4000, MaxConcurrentSubagents: 4}
}
