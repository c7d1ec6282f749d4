package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Window is the part of a conversation that a model sees. It changes only at its
// end, or by a new checkpoint, so a provider's cache holds in between.
type Window struct {
	store.Checkpoint
	// Entries start at First, or earlier if the present turn did.
	Entries []store.Entry
	// recalled has what the model reads after a message, by its entry. It is no part of what was
	// said, and so is never summarized.
	recalled map[store.EntryID]string
}

// Load reads a turn's window, and nothing before it.
func Load(db store.Reader, claim turn.Claim) (w Window, err error) {
	if w.Checkpoint, err = db.Checkpoint(claim.Conversation); err != nil {
		return w, err
	}
	from := w.First
	if w.Run == claim.Run && w.RunStart != 0 {
		from = min(from, w.RunStart)
	}
	w.Entries, err = loadEntries(db, claim.Conversation, from-1)
	return w, err
}

// live returns the entries that the summary does not stand for.
func (w *Window) live() []store.Entry {
	start, _ := slices.BinarySearchFunc(w.Entries, w.First, func(e store.Entry, id store.EntryID) int { return int(e.ID - id) })
	return w.Entries[start:]
}

// Messages returns the window as any provider accepts it.
func (w *Window) Messages() []llm.Message {
	shown := withinImageBound(w.shown())
	messages := make([]llm.Message, len(shown))
	for i, entry := range shown {
		messages[i] = entry.Message
		messages[i].Text += w.recalledWith(entry.ID)
	}
	return Repair(messages)
}

// shown applies the checkpoint. What Chela adds has no entry id. The result must not be changed.
func (w *Window) shown() (shown []store.Entry) {
	note := func(role llm.Role, text string) {
		shown = append(shown, store.Entry{Message: llm.Message{Role: role, Text: text}})
	}
	live := w.live()
	if w.Summary == "" && w.Pruned == 0 && len(w.Dropped) == 0 {
		return live
	}
	shown = make([]store.Entry, 0, len(live)+2)
	if w.Summary != "" {
		note(llm.User, w.preface())
		if len(live) > 0 && live[0].Message.Role == llm.User {
			note(llm.Assistant, "Understood.")
		}
	}
	dropping := false
	for _, entry := range live {
		if entry.ID < w.Pruned {
			entry.Message = pruned(entry.Message)
		}
		if entry.Message.Role == llm.User {
			dropping = slices.Contains(w.Dropped, entry.ID)
			shown = append(shown, entry)
			if dropping {
				shown[len(shown)-1].Message.Text = shortened(entry.Message.Text)
				note(llm.Assistant, "(I answered this. The answer is left out to save room.)")
			}
		} else if !dropping {
			shown = append(shown, entry)
		}
	}
	return shown
}

func (w *Window) preface() string {
	text := "[Earlier parts of this conversation are summarized below.]\n\n" + w.Summary
	if len(w.Rules) > 0 {
		text += "\n\nThe user's own words, oldest first. They hold unless the user has since said otherwise:\n- " + strings.Join(w.Rules, "\n- ")
	}
	if w.Request != "" {
		text += "\n\nThe message that you were working on at that point:\n" + w.Request
	}
	return text
}

const (
	longOutput = 2000
	keptLines  = 5
)

// pruned keeps the two ends of long tool output, and no image.
func pruned(m llm.Message) llm.Message {
	if m.Role == llm.Tool && len(m.Text) > longOutput {
		lines := strings.SplitAfter(m.Text, "\n")
		head := textfile.Head(strings.Join(lines[:min(keptLines, len(lines))], ""), 400)
		tail := textfile.Tail(strings.Join(lines[max(0, len(lines)-keptLines):], ""), 400)
		m.Text = fmt.Sprintf("%s\n[%d bytes of old output left out]\n%s", head, len(m.Text)-len(head)-len(tail), tail)
	}
	if len(m.Images) > 0 {
		m.Text, m.Images = m.Text+"\n[old image left out]", nil
	}
	return m
}

// shortened is what stays of a user's message when its turn is dropped: all of a short
// one, and always its rules.
func shortened(text string) string {
	short := clip(text, 800)
	for _, rule := range rulesIn(text) {
		if !strings.Contains(short, rule) {
			short += "\n" + rule
		}
	}
	return short
}

// clip keeps the two ends of a text that is longer than limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return textfile.Head(text, limit*2/3) + "\n[…]\n" + textfile.Tail(text, limit/3)
}
