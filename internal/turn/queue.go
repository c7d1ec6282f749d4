package turn

import (
	"bytes"
	"strings"
	"time"
)

// PartWait is how long a part of a message waits for the next.
const PartWait = 1500 * time.Millisecond

// Queueing is how a request waits on its way to a turn.
type Queueing struct {
	// Published is when it was given to a broker.
	Published time.Time `json:"published,omitzero"`
	// Queued is how it waits, if it found its session busy.
	Queued QueueMode `json:"queued,omitzero"`
	// OwnTurn says that it waits for a turn of its own, however many do, and displaces nothing.
	OwnTurn bool `json:"patient,omitzero"`
	// Awaited says that a program is blocked until the answer comes. It gets an error where a
	// person's message would wait for the model's service to return.
	Awaited bool `json:"awaited,omitzero"`
	// Terminal says that an owner waits at a terminal, which shows details of tool calls and the reply's files.
	Terminal bool `json:"terminal,omitzero"`
	// Browser says that its client shows the files of the reply, and buttons.
	Browser bool `json:"browser,omitzero"`
	// Partial says that the sender's next message, if it comes within [PartWait], is
	// the rest of this one.
	Partial bool `json:"partial,omitzero"`
	// NotBefore is when its sender can be taken to have finished typing.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Notice is what Chela has to tell the sender before the answer.
	Notice string `json:"notice,omitzero"`
}

// A QueueMode says what becomes of a message that finds its session busy.
type QueueMode string

// The modes.
const (
	// Collect makes one later turn of all that wait.
	Collect QueueMode = "collect"
	// Followup gives each a turn of its own.
	Followup QueueMode = "followup"
	// Steer joins the running turn at its next tool boundary, or else follows it.
	Steer QueueMode = "steer"
	// SteerBacklog steers, and has a turn of its own as well.
	SteerBacklog QueueMode = "steer-backlog"
	// Interrupt stops the running turn.
	Interrupt QueueMode = "interrupt"
)

// QueueSettings say how a session's messages wait. A zero field is one not chosen.
type QueueSettings struct {
	Mode       QueueMode `json:"mode,omitzero"`
	DebounceMs *int      `json:"debounceMs,omitzero"`
	Cap        int       `json:"cap,omitzero"`
	// Drop is what a full queue lets go: "summarize", "old" or "new".
	Drop string `json:"drop,omitzero"`
}

// CanJoin reports whether r may become part of another request's turn: the same
// person asks, with the same rights, in the same place and for the same kind of answer.
func (r *Request) CanJoin(other *Request) bool {
	return r.Origin == other.Origin && r.Work == nil && other.Work == nil &&
		r.Role == other.Role && r.Admission == other.Admission && r.Sender.ID == other.Sender.ID && r.Address == other.Address &&
		r.Model == other.Model && r.Think == other.Think && bytes.Equal(r.Schema, other.Schema)
}

// AddNotice adds to what the sender is told before the answer.
func (q *Queueing) AddNotice(text string) { q.Notice = strings.TrimSpace(q.Notice + "\n\n" + text) }
