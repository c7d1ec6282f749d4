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

// A Request asks an agent for one turn. Every source makes the same request, and
// its JSON form is what the bus carries and the inbox stores.
type Request struct {
	// Source identifies the message at its origin. A second request with the same
	// source is a redelivery and is ignored.
	Source string    `json:"source"`
	Time   time.Time `json:"time"`
	Origin Origin    `json:"origin"`

	Authority
	Content
	// Work is what is asked for. Nil asks the model to answer the content.
	Work Work `json:"-"`
	Overrides
	Queueing

	// Handle is the chat's own id for the message, and QuotedHandle for the one that it replies to.
	Handle       chat.MessageID `json:"handle,omitzero"`
	QuotedHandle chat.MessageID `json:"quotedHandle,omitzero"`

	// Silent keeps the reply from the chat: whoever started the work decides what
	// becomes of it.
	Silent bool `json:"silent,omitzero"`
	// ReplyTo is the chat and session that a silent request's reply is meant for.
	ReplyTo *Authority `json:"replyTo,omitzero"`
	// Alias is an API caller's own name for the run, which its events then carry.
	Alias string `json:"alias,omitzero"`
	// Delegation is set for the turn of a subagent.
	Delegation Delegation `json:"delegation,omitzero"`
}

// NewRequest returns a request that is made now.
func NewRequest(by Authority, origin Origin, source, text string) *Request {
	return &Request{Source: source, Time: time.Now(), Origin: origin, Authority: by, Content: Content{Text: text}}
}

// Run returns the id of the turn that answers r. It follows from the source, so
// a caller can watch a run before publishing it and find it again after a retry.
func (r *Request) Run() RunID {
	sum := sha256.Sum256([]byte(r.Source))
	return RunID(hex.EncodeToString(sum[:12]))
}

// Delivers reports whether the reply goes out through a channel.
func (r *Request) Delivers() bool { return r.HasChat() && !r.Silent }

// A RunID names one turn.
type RunID string

// Content is what the model is given to read.
type Content struct {
	Text   string      `json:"text"`
	Images []llm.Image `json:"images,omitempty"`
	// Attachments have yet to be fetched. They then become images, text and files.
	Attachments []chat.Attachment `json:"attachments,omitempty"`
	// Voiced says that one of them was a voice note of the sender's.
	Voiced bool `json:"voiced,omitzero"`
	// Foreign says that there is outside text in it. From names that, if it is known.
	Foreign bool    `json:"foreign,omitzero"`
	From    Sources `json:"foreignFrom,omitempty"`
	// Skipped holds the beginnings of earlier messages that a full queue let go.
	Skipped []string `json:"skipped,omitempty"`
	// Seed is history for a conversation that is still empty.
	Seed []llm.Message `json:"seed,omitempty"`
	// Instructions are the caller's addition to the system prompt.
	Instructions string `json:"instructions,omitzero"`
}

// Rewrite passes all of the sender's text through f.
func (c *Content) Rewrite(f func(string) string) {
	c.Text, c.Instructions = f(c.Text), f(c.Instructions)
	for i := range c.Seed {
		m := &c.Seed[i]
		m.Text = f(m.Text)
		for j := range m.Calls {
			m.Calls[j].Args = f(m.Calls[j].Args)
		}
	}
	for i := range c.Skipped {
		c.Skipped[i] = f(c.Skipped[i])
	}
}

// Overrides replace the settings of the agent and the session for one turn. A zero field
// overrides nothing.
type Overrides struct {
	Model string `json:"model,omitzero"`
	// Think is the level of reasoning.
	Think string `json:"think,omitzero"`
	// Schema is the JSON Schema of the reply.
	Schema codec.Raw `json:"schema,omitzero"`
	// TimeoutSeconds can only lower the agent's limit on the turn.
	TimeoutSeconds int `json:"timeoutSeconds,omitzero"`
}
