package agent

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/engine/agent/prompt"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/engine/inbox"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

var sentence = strings.Repeat("some words of a message ", 16) // This is about 100 tokens.

// instant is a model with a window of 32,000 tokens that takes no time.
type instant struct{}

func (instant) Info() llm.Info { return llm.Info{Window: 32_000, MaxTokens: 4000} }

func (instant) Generate(context.Context, *llm.Request, func(llm.Delta)) (llm.Message, error) {
	return llm.Message{Role: llm.Assistant, Text: sentence}, nil
}

// BenchmarkTurn runs whole turns, compactions included, in a session that already has
// a number of messages. 300 of them fill the window.
func BenchmarkTurn(b *testing.B) {
	for _, stored := range []int{300, 10_000, 100_000} {
		b.Run(fmt.Sprint(stored, " messages"), func(b *testing.B) {
			ask := newSession(b, stored)
			ask("the first, which summarizes what was put in")
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				ask(fmt.Sprint(i))
			}
		})
	}
}

func newSession(b *testing.B, stored int) (ask func(source string)) {
	const session = "agent:main:main"
	db, err := store.Open(filepath.Join(b.TempDir(), "db"))
	require.NoError(b, err)
	require.NoError(b, db.Update(func(tx *store.Tx) error {
		conversation, err := tx.OpenConversation(session, "")
		for i := 0; i < stored/2 && err == nil; i++ {
			_, err = tx.Append(conversation, "", llm.Message{Role: llm.User, Text: sentence}, llm.Message{Role: llm.Assistant, Text: sentence})
		}
		return err
	}))
	tools, err := gate.New(gate.Options{})
	require.NoError(b, err)
	log, model := slog.New(slog.DiscardHandler), func(*turn.Turn) (llm.Model, error) { return instant{}, nil }
	a := &Agent{
		DB: db, Log: log, Tools: tools, Model: model, UtilityModel: model, KeepRecentTokens: 20_000, Timeout: time.Hour,
		Prompt: &prompt.Builder{Workspace: b.TempDir(), Zone: time.UTC, Secrets: &secret.Redactor{}, SeesMemory: func(turn.Role) bool { return true }},
	}
	d := dispatch.New(db, log)
	d.Configure(dispatch.Settings{Handler: a.Reply, MaxConcurrent: 1})
	in := &inbox.Inbox{DB: db, Accepted: d.Accepted}
	b.Cleanup(func() {
		d.Close(context.Background())
		require.NoError(b, db.Close())
	})
	return func(source string) {
		req := &turn.Request{Source: source, Authority: turn.Authority{Session: session}, Content: turn.Content{Text: sentence}}
		result, err := d.Follow(b.Context(), req.Run(), func() error { return in.Accept(req) }, nil)
		require.NoError(b, err)
		require.Equal(b, turn.Done, result.Status)
	}
}
