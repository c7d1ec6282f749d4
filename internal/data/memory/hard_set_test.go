package memory

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A question is one of testdata/recall_hard.txt.
type question struct {
	kind, text string
	evidence   []string
	// heldOut says that nothing was tuned on it.
	heldOut bool
}

func (q question) isAnsweredBy(text string) bool {
	return !slices.ContainsFunc(q.evidence, func(evidence string) bool { return !strings.Contains(text, evidence) })
}

// loadHardSet fills the memory, and returns the questions with the time at which they are asked.
func (f *fixture) loadHardSet() (questions []question, now time.Time) {
	set, err := textfile.Read("testdata/recall_hard.txt")
	require.NoError(f.t, err)
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(f.t, err)
	asked := map[string]int{}
	for i, part := range strings.Split(set, "\n@ ")[1:] {
		title, body, _ := strings.Cut(part, "\n")
		lines := strings.Split(strings.TrimSpace(body), "\n")
		switch kind, name, _ := strings.Cut(title, " "); kind {
		case "note":
			f.write(name, body)
		case "chat":
			at, err := time.ParseInLocation("2006-01-02 15:04", name, berlin)
			require.NoError(f.t, err)
			f.chat(fmt.Sprint("chat", i), at, lines...)
		default:
			for _, line := range lines {
				fields := strings.Split(line, " | ")
				asked[fields[0]]++
				questions = append(questions, question{fields[0], fields[1], fields[2:], asked[fields[0]]%2 == 0})
			}
		}
	}
	return questions, time.Date(2026, 6, 17, 18, 0, 0, 0, berlin)
}

// chat adds to a session what was said at a time. The assistant's lines begin with "A: ".
func (f *fixture) chat(session string, at time.Time, lines ...string) (id turn.ConversationID) {
	var messages []llm.Message
	for _, line := range lines {
		if text, isAnswer := strings.CutPrefix(line, "A: "); isAnswer {
			messages = append(messages, llm.Message{Role: llm.Assistant, Text: text})
		} else {
			stamp := at.Format("[Mon 2006-01-02 15:04 MST, on telegram] ")
			messages = append(messages, llm.Message{Role: llm.User, Text: stamp + strings.TrimPrefix(line, "U: "), Own: true})
		}
	}
	var entries []store.Entry
	require.NoError(f.t, f.DB.Update(func(tx *store.Tx) (err error) {
		if id, err = tx.OpenConversation(turn.NewSessionKey("main", session), "api:owner"); err == nil {
			entries, err = tx.Append(id, "", messages...)
		}
		return err
	}))
	f.sql(fmt.Sprintf(`UPDATE entries SET created_at = %d WHERE id >= %d`, at.UnixMilli(), entries[0].ID))
	return id
}

// A tally counts the questions that were answered, by kind and by half.
type tally struct{ found, asked map[string]int }

func newTally() tally { return tally{map[string]int{}, map[string]int{}} }

func (t tally) add(q question, found bool) {
	keys := []string{q.kind}
	if q.kind != "none" {
		keys = append(keys, "all")
	}
	if q.heldOut {
		keys = append(keys, "held out "+keys[len(keys)-1])
	}
	for _, key := range keys {
		t.asked[key]++
		if found {
			t.found[key]++
		}
	}
}

func (t tally) String() (text string) {
	for _, key := range slices.Sorted(maps.Keys(t.asked)) {
		text += fmt.Sprintf("%s %d/%d  ", key, t.found[key], t.asked[key])
	}
	return text
}

// searchHardSet counts the questions that the first 3,000 and 8,000 characters of a search answer.
func (f *fixture) searchHardSet(t *testing.T, questions []question, now time.Time) (short, long tally) {
	short, long = newTally(), newTally()
	for _, q := range questions {
		if q.kind == "none" {
			continue
		}
		results, err := f.Search(t.Context(), f.scope, Query{Text: q.text, MaxResults: maxResults}, now)
		require.NoError(t, err)
		require.Empty(t, results.Degraded)
		text := []rune(results.String())
		short.add(q, q.isAnsweredBy(string(text[:min(len(text), 3000)])))
		long.add(q, q.isAnsweredBy(string(text[:min(len(text), 8000)])))
	}
	t.Logf("within 3,000 characters: %s", short)
	t.Logf("within 8,000 characters: %s", long)
	return short, long
}
