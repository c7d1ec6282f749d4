package agent

import (
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// open loads the conversation and, unless an earlier attempt did, adds the request.
func (r *run) open() (err error) {
	r.system = r.Prompt.System(r.turn)
	if r.entries, err = r.DB.Entries(r.turn.Claim.Conversation, 0); err != nil || len(r.journal()) > 0 {
		return err
	}
	var messages []llm.Message
	if len(r.entries) == 0 {
		messages = append(messages, r.turn.Seed...)
	}
	return r.record(append(messages, llm.Message{Role: llm.User, Text: r.Prompt.UserText(&r.turn.Request), Images: r.turn.Images})...)
}

// record commits messages to the journal.
func (r *run) record(messages ...llm.Message) error {
	claim := r.turn.Claim
	var added []store.Entry
	err := r.DB.Advance(claim, func(tx *store.Tx) (err error) {
		if added, err = tx.Append(claim.Conversation, claim.Run, messages...); err == nil && r.turn.Untrusted.Load() {
			return tx.MarkUntrusted(claim.Conversation)
		}
		return err
	})
	if err == nil {
		r.entries = append(r.entries, added...)
	}
	return err
}

// journal returns the entries that this turn has written, in any attempt.
func (r *run) journal() []store.Entry {
	start := len(r.entries)
	for start > 0 && r.entries[start-1].Run == r.turn.Claim.Run {
		start--
	}
	return r.entries[start:]
}

func (r *run) usage() (total llm.Usage) {
	for _, entry := range r.journal() {
		total = total.Plus(entry.Message.Usage)
	}
	return total
}
