package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chela-agent/chela/internal/turn"
)

// Session says how messages are grouped into sessions, and how long those are kept.
type Session struct {
	DMScope turn.DMScope `json:"dmScope" enum:"main,owner-main,per-peer,per-channel-peer,per-account-channel-peer"`
	// IdentityLinks lists, by a person's name, the "channel:id" senders that are them.
	IdentityLinks map[string][]string `json:"identityLinks"`
	Reset         Reset               `json:"reset"`
	Maintenance   Maintenance         `json:"maintenance"`
}

func (s *Session) defaults() { s.DMScope = turn.ScopeChannelPeer }

// Reset starts a new conversation by the clock. It is off unless set.
type Reset struct {
	Mode        string `json:"mode" enum:"off,daily,idle"`
	AtHour      int    `json:"atHour" min:"0" max:"23"`
	IdleMinutes int    `json:"idleMinutes" min:"1" max:"5256000"`
}

func (r *Reset) defaults() { r.AtHour = 4 }

func (r *Reset) check() error {
	if r.Mode == "idle" && r.IdleMinutes == 0 {
		return errors.New(`the mode "idle" needs idleMinutes`)
	}
	return nil
}

// Maintenance clears out old conversations. It does so only in the mode "enforce".
type Maintenance struct {
	Mode         string   `json:"mode" enum:"warn,enforce"`
	PruneAfter   Duration `json:"pruneAfter"`
	MaxEntries   int      `json:"maxEntries" min:"0"`
	MaxDiskBytes Bytes    `json:"maxDiskBytes"`
	Archive      bool     `json:"archive"`
}

func (m *Maintenance) defaults() { m.Archive = true }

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

func (m *Messages) defaults() {
	m.Queue.Mode, m.Queue.DebounceMs, m.Queue.Cap, m.Queue.Drop = turn.Collect, 1000, 20, "summarize"
}

// A Duration is written as "30d", "12h" or "90m".
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	spelled := strings.ToLower(strings.TrimSpace(string(text)))
	if days, err := strconv.ParseFloat(strings.TrimSuffix(spelled, "d"), 64); err == nil && strings.HasSuffix(spelled, "d") {
		spelled = fmt.Sprintf("%fh", 24*days)
	}
	parsed, err := time.ParseDuration(spelled)
	*d = Duration(parsed)
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%q is not a length of time; write it as "30d", "12h" or "90m"`, text)
	}
	return nil
}

// Bytes is written as a number, or as "500mb".
type Bytes int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bytes) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	*b = Bytes(size)
	if err != nil || *b < 0 || strings.Contains(string(text), ",") {
		return fmt.Errorf(`%q is not a size; write it as "500mb" or "1.5gb"`, text)
	}
	return nil
}
