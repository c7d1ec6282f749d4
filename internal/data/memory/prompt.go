package memory

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/turn"
)

// Section returns the part of the system prompt that holds a person's or a group's
// MEMORY.md, cut to limit bytes. The workspace's comes with its other files.
func (m *Memory) Section(t *turn.Turn, limit int) string {
	s, err := m.ScopeOf(t)
	if err != nil || s.Tier == AgentTier {
		return ""
	}
	// A note that cannot be read must not fail the turn.
	text, _ := m.readNote(s, longTermNote)
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	if len(text) > limit {
		text = textfile.Head(text, limit*7/10) + "\n[The middle of " + longTermNote + " is left out for length; memory_search finds it.]\n" + textfile.Tail(text, limit*2/10)
	}
	return fmt.Sprintf("<file name=%q of=%q>\n%s\n</file>", longTermNote, "this "+s.Tier, text)
}
