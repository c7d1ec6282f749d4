package memory

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A line is one of a note's, without the space around it and with its secrets masked.
type line struct {
	Note string `json:"note"`
	Text string `json:"text"`
}

// itemStart is the indentation and the bullet of a line.
var itemStart = lazy.Regexp(`^\s*([-*+]\s+)?`)

func (l line) isItem() bool { return itemStart().FindString(l.Text) != "" }

func (l line) isMarked() bool { return strings.Contains(l.Text, origin.Mark) }

// lines yields the lines of a scope's notes that say something: those of MEMORY.md first, then the
// newest first. A note that cannot be read is yielded with its error.
func (m *Memory) lines(s Scope) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		root, err := m.openNotes(s)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(line{}, err)
			}
			return
		}
		defer root.Close()
		days := map[string]string{}
		for name, info := range notesIn(root, func(string, error) {}) {
			if days[name] = dayOf(name); name == longTermNote {
				days[name] = "always" // Letters sort after every date.
			} else if days[name] == "" {
				days[name] = info.ModTime().In(m.Zone).Format(time.DateOnly)
			}
		}
		for _, name := range slices.SortedFunc(maps.Keys(days), func(a, b string) int { return strings.Compare(days[b]+b, days[a]+a) }) {
			text, err := m.read(root, name)
			if err != nil && !yield(line{Note: name}, err) {
				return
			}
			all := strings.Split(text, "\n")
			if name != longTermNote {
				slices.Reverse(all)
			}
			for _, text := range all {
				text = strings.TrimSpace(text)
				if !isBlank(text) && !headingLine().MatchString(text) && !yield(line{name, text}, nil) {
					return
				}
			}
		}
	}
}

var headingLine = lazy.Regexp(`^#+(\s|$)`)

var errLineGone = errors.New("the line is no longer in its note")

// replaceLine puts a text in the place of a whole line, wherever its note has that, and returns
// the line that results. An empty text removes it.
func (m *Memory) replaceLine(t *turn.Turn, s Scope, old line, text string) (result string, err error) {
	text = oneLine(m.Secrets.Redact(text))
	err = m.change(t, s, old.Note, func(n *note) error {
		var revised strings.Builder
		found := false
		for have := range strings.Lines(n.text) {
			switch {
			case strings.TrimSpace(m.Secrets.Redact(have)) != old.Text:
				revised.WriteString(have)
				continue
			case text != "" && !found:
				result = itemStart().FindString(have) + text
				revised.WriteString(result + "\n")
			}
			found = true
		}
		if !found {
			return errLineGone
		}
		return m.rewrite(s, n, revised.String())
	})
	return result, err
}

// How a line came to be, in words that go before its day.
const (
	learned   = "learned"
	saved     = "saved"
	corrected = "corrected"
)

// notes names a scope's folder on every node. All who have the workspace's notes share it.
func (s Scope) notes() string {
	if s.Tier == AgentTier {
		s.Holder = ""
	}
	return s.name()
}

func digestOfLine(text string) string {
	sum := sha256.Sum256([]byte(oneLine(text)))
	return fmt.Sprintf("%x", sum[:12])
}

// noteSource records the conversation that some lines came from. They are saved whether or not
// that succeeds.
func (m *Memory) noteSource(t *turn.Turn, s Scope, how string, said time.Time, lines ...string) {
	if len(lines) == 0 || t.Claim.Conversation == 0 {
		return
	}
	err := m.DB.UpdateUnsynced(func(tx *store.Tx) (err error) {
		for _, text := range lines {
			err = errors.Join(err, tx.PutFactSource(store.FactSource{
				Notes: s.notes(), Digest: digestOfLine(m.Secrets.Redact(text)), Conversation: t.Claim.Conversation, Speaker: t.User(), How: how, Channel: t.Address.Channel, Said: said,
			}))
		}
		return err
	})
	if err != nil {
		m.Log.Error("cannot record where a fact came from", "error", err)
	}
}
