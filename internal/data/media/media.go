// Package media turns the files that people send into what a model can use, and the files
// that a model names into what a chat can receive.
package media

import (
	"context"
	"log/slog"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure [Media].
type Options struct {
	DB    *store.DB
	Log   *slog.Logger
	Files backend.Backend
	// Fetcher returns the channel of an address, or nil.
	Fetcher func(chat.Address) chat.Fetcher
	// Transcribe is nil if recordings cannot become text.
	Transcribe Transcriber
	Redact     func(string) string
	// MaxBytes caps each file, in both directions.
	MaxBytes int64
	// KeepFor and KeepBytes bound the received files of one folder.
	KeepFor   time.Duration
	KeepBytes int64
}

// Media handles the files of chats.
type Media struct {
	Options
	received chan struct{}
}

// New returns a handler of files.
func New(o Options) *Media { return &Media{o, make(chan struct{}, 1)} }

// Wrap is middleware that needs the turn's folder and filter, and goes before whatever
// reads the message, so that a transcript is screened as typed text is.
func (m *Media) Wrap(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		t.Screens = append(t.Screens, func(req *turn.Request) error { return m.receive(ctx, t, req) })
		if len(t.Attachments) > 0 && t.Work == nil {
			if err := m.receive(ctx, t, &t.Request); err != nil {
				return turn.Outcome{}, err
			}
			// A turn that resumes then neither downloads nor transcribes again.
			if err := m.DB.Advance(t.Claim, func(tx *store.Tx) error { return tx.ReviseRunning(&t.Request) }); err != nil {
				return turn.Outcome{}, err
			}
		}
		out, err := next(ctx, t)
		if err == nil && reachesChat(t) {
			m.attach(t, &out)
		}
		return out, err
	}
}

func reachesChat(t *turn.Turn) bool {
	return t.Work == nil && (t.Delivers() || t.ReplyTo != nil || t.Origin == turn.FromCron)
}

// Section tells a model that can send files how to.
func Section(t *turn.Turn) string {
	if !reachesChat(t) || t.Filter == nil || t.Filter("read") != nil {
		return ""
	}
	if t.Delivers() && t.Filter("message/send_file") == nil { // Told of two ways, a model sends the file twice.
		return ""
	}
	return "To send a file, put " + turn.MediaToken + "path on its own line."
}
