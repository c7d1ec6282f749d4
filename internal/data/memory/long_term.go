package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// A statement bears out a new fact if it has sameFact of that one's words, and a correction if
// it has wholeFact.
const sameFact, wholeFact = 0.5, 0.75

// addAfterOutside saves a fact for MEMORY.md, which is in every later prompt, in a turn that
// has read outside text. Only the person's own statement gets there. The rest waits in a note.
func (m *Memory) addAfterOutside(ctx context.Context, t *turn.Turn, s Scope, fact string) (string, error) {
	own, share := closest(m.statementsOf(ctx, t), fact, false)
	if share < sameFact {
		if err := m.save(t, s, unconfirmedNote, fact); err != nil {
			return "", err
		}
		return fmt.Sprintf("Your text is saved to %s, where memory_search finds it. It stays out of %s, because it may come from outside text, until the user sends /remember %s. Tell them so.",
			unconfirmedNote, longTermNote, codeOf(oneLine(m.Secrets.Redact(fact)))), nil
	}
	if err := m.save(t, s, longTermNote, own); err != nil {
		return "", err
	}
	result := fmt.Sprintf("Saved to %s as the user put it: %s", longTermNote, own)
	if share < 1 {
		result += "\nOnly that is saved. If your text held another fact, save it by itself."
	}
	return result, nil
}

// ownChange returns a change to MEMORY.md in the person's own words, if they have asked for
// it. It covers a whole line, since taking one word away can turn a line around.
func (m *Memory) ownChange(ctx context.Context, t *turn.Turn, s Scope, change saveArgs) (own saveArgs, asked bool) {
	text, _ := m.readNote(s, longTermNote) // Making the change reports what is wrong with the note.
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, change.Old) })
	if len(lines) != 1 {
		return change, false
	}
	line, statements := strings.TrimSpace(lines[0]), m.statementsOf(ctx, t)
	changed := oneLine(strings.Replace(line, change.Old, change.Text, 1))
	if isBlank(changed) {
		_, share := closest(statements, line, true)
		return saveArgs{Old: line}, share >= sameFact
	}
	stated, share := closest(statements, changed, false)
	_, related := closest([]statement{{text: stated}}, line, false)
	if share < wholeFact || related < sameFact {
		return change, false
	}
	return saveArgs{Old: line, Text: stated}, true
}
