// Package turn is the vocabulary of a turn: one request, from its acceptance to
// its answer.
package turn

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
)

// MaxTextBytes is the longest message that is accepted.
const MaxTextBytes = 4 << 20

// PartWait is how long a part of a message waits for the next.
const PartWait = 1500 * time.Millisecond

// A Request asks an agent for one turn. Every source makes the same request, and
// its JSON form is what the bus carries and the inbox stores.
type Request struct {
	// Source identifies the message at its origin. A second request with the same
	// source is a redelivery and is ignored.
	Source  string     `json:"source"`
	Session SessionKey `json:"session"`
	Text    string     `json:"text"`
	Time    time.Time  `json:"time"`
	Origin  Origin     `json:"origin"`

	Sender chat.Sender `json:"sender,omitzero"`
	Role   Role        `json:"role"`
	// Address is where the message came from. If it names a chat, the reply is
	// delivered there; otherwise the caller collects it.
	Address chat.Address `json:"address,omitzero"`
	Group   bool         `json:"group,omitzero"`
	// Space is the server or team that the chat is in.
	Space string `json:"space,omitzero"`
	// Foreign says that the text is not the session owner's own, which makes the
	// conversation untrusted.
	Foreign bool `json:"foreign,omitzero"`
	// Silent keeps the reply from the chat: whoever started the work decides what
	// becomes of it.
	Silent bool `json:"silent,omitzero"`
	// ReplyTo is the chat and session that a silent request's reply is meant for.
	ReplyTo *Request `json:"replyTo,omitzero"`
	// Only, unless it is nil, names the only tools that the turn may have.
	Only []string `json:"only,omitzero"`
	// Delegation is set for the turn of a subagent.
	Delegation Delegation `json:"delegation,omitzero"`
	// TimeoutSeconds, if set, lowers the agent's limit on the turn.
	TimeoutSeconds int `json:"timeoutSeconds,omitzero"`
	// Call is the tool call of an [Invoke].
	Call llm.Call `json:"call,omitzero"`
	// Alias is an API caller's own name for the run, which its events then carry.
	Alias string `json:"alias,omitzero"`
	// Job names the schedule or other standing work that the turn is charged to.
	Job string `json:"job,omitzero"`

	// Chore, if set, asks for housekeeping instead of an answer.
	Chore Chore `json:"chore,omitzero"`
	// Published is when it was given to a broker.
	Published time.Time `json:"published,omitzero"`
	// Queued is how the request waits, if it found its session busy.
	Queued QueueMode `json:"queued,omitzero"`
	// Patient says that it waits for a turn of its own, however many do, and displaces nothing.
	Patient bool `json:"patient,omitzero"`
	// NotBefore is when its sender can be taken to have finished typing.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Skipped holds the beginnings of earlier messages that a full queue let go.
	Skipped []string `json:"skipped,omitempty"`
	// Notice is for the sender to see before the answer.
	Notice string `json:"notice,omitzero"`

	// Seed is history for a conversation that is still empty.
	Seed []llm.Message `json:"seed,omitempty"`
	// Instructions are the caller's addition to the system prompt.
	Instructions string `json:"instructions,omitzero"`
	// Model overrides the agent's model for this turn.
	Model string `json:"model,omitzero"`
	// Think overrides the session's level of reasoning for this turn.
	Think  string      `json:"think,omitzero"`
	Images []llm.Image `json:"images,omitempty"`
	// Attachments have yet to be fetched. They then become images, text and files.
	Attachments []chat.Attachment `json:"attachments,omitempty"`
	// Partial says that the sender's next message, if it comes within [PartWait], is
	// the rest of this one.
	Partial bool `json:"partial,omitzero"`
	// Schema, if set, is the JSON Schema of the reply.
	Schema codec.Raw `json:"schema,omitzero"`
}

// Run returns the id of the turn that answers r. It follows from the source, so
// a caller can watch a run before publishing it and find it again after a retry.
func (r *Request) Run() RunID {
	sum := sha256.Sum256([]byte(r.Source))
	return RunID(hex.EncodeToString(sum[:12]))
}

// Agent returns the id of the agent that r is for.
func (r *Request) Agent() string { return r.Session.Agent() }

// User identifies the sender across channels.
func (r *Request) User() string { return r.Address.Channel + ":" + r.Sender.ID }

// Delivers reports whether the reply goes out through a channel.
func (r *Request) Delivers() bool { return r.Address.Chat != "" && !r.Silent }

// Rewrite passes all of the sender's text through f.
func (r *Request) Rewrite(f func(string) string) {
	r.Text, r.Instructions = f(r.Text), f(r.Instructions)
	for i := range r.Seed {
		r.Seed[i].Text = f(r.Seed[i].Text)
	}
	for i := range r.Skipped {
		r.Skipped[i] = f(r.Skipped[i])
	}
}

// A Chore is work on a conversation that is not part of it.
type Chore string

// The chores.
const (
	Compact     Chore = "compact"
	ShowContext Chore = "context"
	// Note adds the request's Seed to history.
	Note Chore = "note"
	// Invoke makes the request's Call without a model. Its result is the reply.
	Invoke Chore = "invoke"
)

// APIChannel is the channel of requests that come over HTTP or from the CLI.
const APIChannel = "api"

// ProgramChannel is the channel of those whom a program that embeds Chela speaks for.
const ProgramChannel = "program"

// HostSender is the sender who holds one of the host's own tokens.
const HostSender = "owner"

// HostUser is the [HostSender] as a session's user.
const HostUser = APIChannel + ":" + HostSender

// A RunID names one turn.
type RunID string

// A Role names a set of rights.
type Role string

// The built-in roles.
const (
	Owner  Role = "owner"
	Member Role = "member"
	Viewer Role = "viewer"
)
