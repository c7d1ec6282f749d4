package config

import (
	"errors"

	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/turn"
)

// Session says how messages are grouped into sessions, and how long those are kept.
type Session struct {
	DMScope turn.DMScope `json:"dmScope" enum:"main,owner-main,per-peer,per-channel-peer,per-account-channel-peer"`
	// IdentityLinks lists, by a person's name, the "channel:id" senders that are them.
	IdentityLinks map[string][]string  `json:"identityLinks"`
	Reset         Reset                `json:"reset"`
	Maintenance   sessions.Maintenance `json:"maintenance"`
}

// SetDefaults implements [setting.Defaulter].
func (s *Session) SetDefaults() { s.DMScope = turn.ScopeChannelPeer }

// Reset starts a new conversation by the clock. It is off unless set.
type Reset struct {
	Mode        string `json:"mode" enum:"off,daily,idle"`
	AtHour      int    `json:"atHour" min:"0" max:"23"`
	IdleMinutes int    `json:"idleMinutes" min:"1" max:"5256000"`
}

// SetDefaults implements [setting.Defaulter].
func (r *Reset) SetDefaults() { r.AtHour = 4 }

// Validate implements [setting.Validator].
func (r *Reset) Validate() error {
	if r.Mode == "idle" && r.IdleMinutes == 0 {
		return errors.New(`the mode "idle" needs idleMinutes`)
	}
	return nil
}

// Messages configures what happens to messages while their session is busy.
type Messages struct {
	Queue struct {
		Mode       turn.QueueMode            `json:"mode" enum:"collect,followup,steer,steer-backlog,interrupt"`
		ByChannel  map[string]turn.QueueMode `json:"byChannel" enum:"collect,followup,steer,steer-backlog,interrupt"`
		DebounceMs int                       `json:"debounceMs" min:"0" max:"60000"`
		Cap        int                       `json:"cap" min:"1" max:"1000"`
		Drop       string                    `json:"drop" enum:"summarize,old,new"`
	} `json:"queue"`
}

// SetDefaults implements [setting.Defaulter].
func (m *Messages) SetDefaults() {
	m.Queue.Mode, m.Queue.DebounceMs, m.Queue.Cap, m.Queue.Drop = turn.Collect, 1000, 20, "summarize"
}
