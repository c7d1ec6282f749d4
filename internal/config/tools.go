package config

import (
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/tools/web"
)

// Tools configures what the model can do.
type Tools struct {
	policy.ToolPolicy
	Exec  shell.Config `json:"exec"`
	Web   web.Config   `json:"web"`
	Media media.Config `json:"media"`
	// MaxResultBytes is how much of one result the model sees at a time.
	MaxResultBytes int `json:"maxResultBytes" min:"1000"`
}

// SetDefaults implements [setting.Defaulter].
func (t *Tools) SetDefaults() { t.MaxResultBytes = 30_000 }
