// Package sessions looks after stored conversations: search, export and removal.
package sessions

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/data/mirror"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Keeper has the stored conversations and their mirror.
type Keeper struct {
	DB     *store.DB
	Log    *slog.Logger
	Mirror *mirror.Mirror
	Memory Memory
	// The rest is for deleting, which also reaches the files that a conversation has left.
	Env     *feature.Env
	Files   backend.Backend
	Undo    *undo.Keeper
	Origins *origin.Keeper
	IsOwner func(db store.Reader, user string) bool
	Backups backup.Config
}

// Memory is where a conversation's text is kept besides, for recall.
type Memory interface {
	// Prune wipes the conversations of an agent that are gone.
	Prune(ctx context.Context, agent string) error
	// DropSession does that, and removes the session's own notes.
	DropSession(ctx context.Context, key turn.SessionKey) error
	// DropLearned removes the notes of what some users have taught it in a conversation.
	DropLearned(ctx context.Context, env *feature.Env, c store.Conversation, speakers []string) (int, error)
	// DropCopies removes the earlier states of notes that a session's user has had since a time.
	DropCopies(key turn.SessionKey, user string, owner bool, since time.Time) (int, error)
}

// Export writes all of a session's conversations as "markdown" or "jsonl".
func (k *Keeper) Export(key turn.SessionKey, format string) (string, error) {
	if format != "markdown" && format != "jsonl" {
		return "", turn.Notice(`The format must be "markdown" or "jsonl".`)
	}
	conversations, err := k.DB.Conversations(key)
	var out strings.Builder
	for _, c := range conversations {
		if format == "jsonl" {
			_, renderErr := k.Mirror.Render(&out, c, 0)
			err = errors.Join(err, renderErr)
			continue
		}
		fmt.Fprintf(&out, "# %s, from %s\n\n", markdown.Literal(string(key)), c.Created.Format(time.RFC3339))
		err = errors.Join(err, k.DB.EachEntry(c.ID, 0, func(e store.Entry) error {
			out.WriteString(Markdown([]store.Entry{e}))
			return nil
		}))
	}
	return out.String(), err
}

// Markdown writes entries for a person to read, with the time that each tool took.
func Markdown(entries []store.Entry) string {
	var out strings.Builder
	for _, e := range entries {
		m := e.Message
		if m.Role == llm.Tool {
			outcome := map[bool]string{true: "failed after", false: "took"}[m.Failed]
			fmt.Fprintf(&out, "%s %s %d ms:\n%s\n\n", markdown.Literal(m.ToolName), outcome, m.Millis, markdown.Block(strings.TrimRight(m.Text, "\n")))
			continue
		}
		fmt.Fprintf(&out, "## %s\n\n", m.Role)
		if m.Text != "" {
			out.WriteString(m.Text + "\n\n")
		}
		for _, call := range m.Calls {
			fmt.Fprintf(&out, "Calls %s:\n%s\n\n", markdown.Literal(call.Name), markdown.Block(call.Args))
		}
	}
	return out.String()
}
