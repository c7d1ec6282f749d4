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
	"github.com/chela-agent/chela/internal/data/mirror"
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
}

// Memory is where a conversation's text is kept besides, for recall.
type Memory interface {
	// Prune wipes the conversations of an agent that are gone.
	Prune(ctx context.Context, agent string) error
	// DropSession does that, and removes the session's own notes.
	DropSession(ctx context.Context, key turn.SessionKey) error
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

const errBusy = turn.Notice("That session has a turn open. Send it /stop, or wait, and try again.")

// Delete removes a session with all its conversations, their mirror files and its memory.
func (k *Keeper) Delete(key turn.SessionKey, who string) error {
	if err := k.remove(key, who, "", func(tx *store.Tx) ([]store.Conversation, error) { return tx.Conversations(key) }); err != nil {
		return err
	}
	// The rows are gone, so this must not be cancelled halfway.
	return k.Memory.DropSession(context.Background(), key)
}

// remove deletes the conversations that pick returns, unless their session is busy.
func (k *Keeper) remove(key turn.SessionKey, who, why string, pick func(*store.Tx) ([]store.Conversation, error)) error {
	var gone []store.Conversation
	err := k.DB.Update(func(tx *store.Tx) error {
		open, err := tx.OpenWork(key)
		if len(open) > 0 {
			return errBusy
		} else if err == nil {
			gone, err = pick(tx)
		}
		for _, c := range gone {
			err = errors.Join(err, tx.DeleteConversation(c), tx.Audit(store.AuditRecord{Kind: "session.deleted", Who: who, Session: key, What: "conversation " + c.UUID, Why: why}))
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, c := range gone {
		err = errors.Join(err, k.Mirror.Remove(c))
	}
	return err
}
