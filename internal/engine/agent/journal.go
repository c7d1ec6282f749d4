package agent

import (
	"context"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// begin adds the request to the conversation, unless an earlier attempt did.
func (r *run) begin(ctx context.Context) error {
	if len(r.journal()) > 0 {
		return nil
	}
	request := r.userMessage(&r.turn.Request)
	if err := r.checkFits(request); err != nil {
		return err
	}
	var messages []llm.Message
	if len(r.window.Entries) == 0 && r.window.Summary == "" {
		messages = append(messages, r.turn.Seed...)
	}
	passages := r.recall(ctx)
	// The inbox has the request on disk until the turn ends.
	return r.commitWith(passages, r.DB.AdvanceUnsynced, func(*store.Tx) ([]llm.Message, error) { return append(messages, request), nil })
}

func (r *run) userMessage(req *turn.Request) llm.Message {
	r.turn.Outside.Add(req.OutsideSources()...)
	return llm.Message{Role: llm.User, Text: r.Prompt.UserText(req), Images: req.Images, Relayed: req.Origin == turn.FromEvent, Own: req.InOwnWords()}
}

// record commits messages to the journal.
func (r *run) record(messages ...llm.Message) error {
	return r.commit(r.DB.Advance, func(*store.Tx) ([]llm.Message, error) { return messages, nil })
}

// commit journals the messages that f returns, together with what f writes.
func (r *run) commit(advance func(turn.Claim, func(*store.Tx) error) error, f func(*store.Tx) ([]llm.Message, error)) error {
	return r.commitWith(nil, advance, f)
}

// commitWith also keeps what was recalled for the last of the messages.
func (r *run) commitWith(recalled []store.Recollection, advance func(turn.Claim, func(*store.Tx) error) error, f func(*store.Tx) ([]llm.Message, error)) error {
	claim := r.turn.Claim
	var added []store.Entry
	err := advance(claim, func(tx *store.Tx) error {
		messages, err := f(tx)
		if err != nil {
			return err
		}
		added, err = tx.Append(claim.Conversation, claim.Run, messages...)
		if err == nil && len(recalled) > 0 {
			err = tx.AddRecalled(claim.Conversation, added[len(added)-1].ID, recalled)
		}
		if err != nil {
			return err
		}
		return tx.NoteOutside(claim.Conversation, r.turn.Outside.Sources()...)
	})
	if err == nil {
		r.window.Entries = append(r.window.Entries, added...)
		if len(recalled) > 0 {
			r.window.Recall(added[len(added)-1].ID, recalled)
		}
	}
	return err
}

// journal returns the entries that this turn has written, in any attempt.
func (r *run) journal() []store.Entry {
	entries := r.window.Entries
	start := len(entries)
	for start > 0 && entries[start-1].Run == r.turn.Claim.Run {
		start--
	}
	return entries[start:]
}

func (r *run) usage() (total llm.Usage) {
	for _, entry := range r.journal() {
		total = total.Plus(entry.Message.Usage)
	}
	return total
}
