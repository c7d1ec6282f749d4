package agent

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// sharesRecall reports whether a turn is for those whose session it is in. A guest is not, and
// neither is a group that gets the answer of work in a direct session.
func (r *run) sharesRecall() bool {
	return !r.turn.Guest && (!r.turn.Group || r.turn.Session.IsGroup())
}

// loadWindow reads a conversation, with what was recalled for its messages.
func (r *run) loadWindow(claim turn.Claim) (err error) {
	r.window, err = history.Load(r.DB.Reader, claim)
	if err != nil || len(r.window.Entries) == 0 || !r.sharesRecall() {
		return err
	}
	recalled, err := r.DB.Recalled(claim.Conversation, r.window.Entries[0].ID)
	for entry, passages := range recalled {
		r.window.Recall(entry, passages)
	}
	return err
}

// recall returns what the model is to read with the turn's message.
func (r *run) recall(ctx context.Context) (passages []store.Recollection) {
	if !r.sharesRecall() {
		return nil
	}
	seen := feature.Seen{From: r.window.First, Has: func(text string) bool { return strings.Contains(r.system, text) || r.window.Shows(text) }}
	for _, recall := range r.Recall {
		passages = append(passages, recall(ctx, r.turn, seen)...)
	}
	return passages
}
