package memory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/turn"
)

// unconfirmedNote has the facts for MEMORY.md that outside text may be behind.
const unconfirmedNote = notesDir + "/unconfirmed.md"

// maxUnconfirmedShown is how many of them /remember lists, the latest ones.
const maxUnconfirmedShown = 10

// codeOf names a fact. Unlike a number in a list, it stays right when the list changes.
func codeOf(fact string) string {
	sum := sha256.Sum256([]byte(fact))
	return fmt.Sprintf("%x", sum[:3])
}

func (m *Memory) rememberCommand() feature.Command {
	return feature.Command{Name: "remember", Description: "list the facts that wait for your word, or confirm or drop one", RunInTurn: m.remember}
}

func (m *Memory) remember(ctx context.Context, args string) (string, error) {
	t := turn.From(ctx)
	s, err := m.ScopeOf(t)
	if err != nil {
		return "", err
	} else if !t.MayUse("memory_save") || s.Tier == SessionTier && t.Role != turn.Owner {
		return "", turn.Notice("Only the owner can do that here.")
	}
	text, err := m.readNote(s, unconfirmedNote)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var waiting []string
	for line := range strings.Lines(text) {
		if fact := oneLine(line); fact != "" {
			waiting = append(waiting, fact)
		}
	}
	code, drop := strings.CutPrefix(strings.ToLower(strings.TrimSpace(args)), "drop ")
	code = strings.Trim(code, " .`")
	if code == "" {
		return listUnconfirmed(waiting), nil
	}
	i := slices.IndexFunc(waiting, func(fact string) bool { return codeOf(fact) == code })
	if i < 0 {
		return "", turn.Notice("No waiting fact has that code; /remember alone lists them. To have me remember something new, just tell me.")
	}
	outcome := "I have dropped this: "
	if !drop {
		if err := m.add(t, s, longTermNote, waiting[i]); err != nil {
			return "", err
		}
		outcome = "I will keep this in mind: "
	}
	err = m.change(t, s, unconfirmedNote, func(n *note) error {
		rest := slices.DeleteFunc(slices.Collect(strings.Lines(n.text)), func(line string) bool { return oneLine(line) == waiting[i] })
		return m.rewrite(s, n, strings.Join(rest, ""))
	})
	return outcome + markdown.Literal(waiting[i]) + "\n\nIf that is not what you meant, send /undo.", err
}

func listUnconfirmed(facts []string) string {
	if len(facts) == 0 {
		return "No fact waits for your word."
	}
	var text strings.Builder
	text.WriteString("I saved these after reading outside text, and you have not said them yourself:\n")
	older := max(0, len(facts)-maxUnconfirmedShown)
	for _, fact := range facts[older:] {
		fmt.Fprintf(&text, "- `%s` %s\n", codeOf(fact), markdown.Literal(fact))
	}
	if older > 0 {
		fmt.Fprintf(&text, "- and %d older ones, in %s\n", older, unconfirmedNote)
	}
	return text.String() + "\nTo have me always keep one in mind, send /remember and its code. To be rid of one, send /remember drop and its code."
}
