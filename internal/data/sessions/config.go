package sessions

import (
	"github.com/chela-agent/chela/internal/base/setting"
)

// Maintenance clears out old conversations. It does so only in the mode "enforce".
type Maintenance struct {
	Mode         string           `json:"mode" enum:"warn,enforce"`
	PruneAfter   setting.Duration `json:"pruneAfter"`
	MaxEntries   int              `json:"maxEntries" min:"0"`
	MaxDiskBytes setting.Bytes    `json:"maxDiskBytes"`
	Archive      bool             `json:"archive"`
}

// SetDefaults implements [setting.Defaulter].
func (m *Maintenance) SetDefaults() { m.Archive = true }
