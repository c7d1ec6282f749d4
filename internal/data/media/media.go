// Package media turns the files that people send into what a model can use, and the files
// that a model names into what a chat can receive.
package media

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure [Media].
type Options struct {
	DB    *store.DB
	Log   *slog.Logger
	Files backend.Backend
	Zone  *time.Location
	// Fetcher returns the channel of an address, or nil.
	Fetcher func(chat.Address) chat.Fetcher
	// TurnOf returns a turn that has a caller's folder and policy, and is not run.
	TurnOf func(rpc.Caller, rpc.AgentRef) (*turn.Turn, error)
	Hear   Hearer
	Redact func(string) string
	// MaxBytes caps each file, in both directions.
	MaxBytes int64
	// KeepFor, unless it is zero, and KeepBytes bound the received files of one folder.
	KeepFor   time.Duration
	KeepBytes int64
}

// Media handles the files of chats.
type Media struct {
	Options
	received chan struct{}
}

// Feature returns the prompt's part on sending files, /files, and the clearing out of old files
// if the config asks for that. The middleware has a fixed place in the chain.
func (m *Media) Feature() feature.Feature {
	f := feature.Feature{Prompt: Section, Methods: m.serve, Commands: []feature.Command{
		{Name: "files", Description: "list the files that you have sent, or delete one", RunInTurn: m.filesCommand},
	}}
	if m.KeepFor > 0 {
		f.Serve = m.CleanUp
	}
	return f
}

// AroundReply is middleware that needs the turn's folder and filter, and goes before whatever
// reads the message, so that a transcript is screened as typed text is.
func (m *Media) AroundReply(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		if len(t.Attachments) > 0 {
			if err := m.Receive(ctx, t, &t.Request); err != nil {
				return turn.Outcome{}, err
			}
			// A turn that resumes then neither downloads nor transcribes again.
			if err := m.DB.Advance(t.Claim, func(tx *store.Tx) error { return tx.ReviseRunning(&t.Request) }); err != nil {
				return turn.Outcome{}, err
			}
			if allHeld(t.Text) {
				return turn.Outcome{}, nil
			}
		}
		if err := fitImages(ctx, &t.Request); err != nil {
			return turn.Outcome{}, err
		}
		out, err := next(ctx, t)
		// What a turn made before it failed goes with the notice. One that waits or is stopped sends nothing.
		if (err == nil || ctx.Err() == nil && !errors.Is(err, turn.ErrWaiting) && !errors.Is(err, turn.ErrStopped)) && ReachesChat(t) {
			m.attach(ctx, t, &out)
		}
		return out, err
	}
}

// ReachesChat reports whether the files of a turn's reply get to a chat.
func ReachesChat(t *turn.Turn) bool {
	return t.Delivers() || t.Terminal || t.Browser || t.ReplyTo != nil || t.Origin == turn.FromCron
}

// Section tells a model that can send files how to.
func Section(t *turn.Turn) string {
	if !ReachesChat(t) || !t.MayUse("read") {
		return ""
	}
	if t.Delivers() && t.MayUse("message/send_file") { // Told of two ways, a model sends the file twice.
		return ""
	}
	return "To send a file, put " + turn.MediaToken + "path on its own line."
}
