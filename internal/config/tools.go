package config

import "github.com/chela-agent/chela/internal/turn"

// Tools configures what the model can do.
type Tools struct {
	Exec Exec `json:"exec"`
	// MaxResultBytes is how much of one result the model sees at a time.
	MaxResultBytes int `json:"maxResultBytes" min:"1000"`
}

func (t *Tools) defaults() { t.MaxResultBytes = 30_000 }

// Permissions says what senders may do.
type Permissions struct {
	DefaultRole turn.Role `json:"defaultRole"`
}

func (p *Permissions) defaults() { p.DefaultRole = turn.Member }
