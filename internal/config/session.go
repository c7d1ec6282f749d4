package config

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/engine/inbox"
	"github.com/chela-agent/chela/internal/turn"
)

// Session says how messages are grouped into sessions, and how long those are kept.
type Session struct {
	DMScope turn.DMScope `json:"dmScope" enum:"main,owner-main,per-peer,per-channel-peer,per-account-channel-peer"`
	// IdentityLinks lists, by a person's name, the "channel:id" senders that are them.
	IdentityLinks map[string][]string  `json:"identityLinks"`
	Reset         inbox.Reset          `json:"reset"`
	Maintenance   sessions.Maintenance `json:"maintenance"`
}

// SetDefaults implements [setting.Defaulter].
func (s *Session) SetDefaults() { s.DMScope = turn.ScopeChannelPeer }

// Validate implements [setting.Validator].
func (s *Session) Validate() error {
	seen := map[string]bool{}
	for _, ids := range s.IdentityLinks {
		for _, id := range ids {
			if !strings.Contains(id, ":") || seen[id] {
				return fmt.Errorf(`identityLinks: write %q as "channel:id", and under one name only`, id)
			}
			seen[id] = true
		}
	}
	return nil
}
