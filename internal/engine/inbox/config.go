package inbox

import (
	"errors"

	"github.com/chela-agent/chela/internal/turn"
)

// Config configures what happens to messages while their session is busy.
type Config struct {
	Queue struct {
		Mode       turn.QueueMode            `json:"mode" enum:"collect,followup,steer,steer-backlog,interrupt"`
		ByChannel  map[string]turn.QueueMode `json:"byChannel" enum:"collect,followup,steer,steer-backlog,interrupt"`
		DebounceMs int                       `json:"debounceMs" min:"0" max:"60000"`
		Cap        int                       `json:"cap" min:"1" max:"1000"`
		Drop       string                    `json:"drop" enum:"summarize,old,new"`
	} `json:"queue"`
}

// SetDefaults implements [setting.Defaulter].
func (m *Config) SetDefaults() {
	m.Queue.Mode, m.Queue.DebounceMs, m.Queue.Cap, m.Queue.Drop = turn.Collect, 1000, 20, "summarize"
}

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
