package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Tools returns memory_search, memory_get and memory_save.
func (m *Memory) Tools() []*tool.Tool {
	search := tool.New("memory_search", "Recall notes and past chats. Use it for any question about the user's own life, people, things or plans.", m.runSearch)
	get := tool.New("memory_get", "Read lines of a path that memory_search gave.", m.runGet)
	save := tool.New("memory_save", "Remember a fact. Use it whenever the user tells you something to keep in mind.", m.runSave)
	search.Shown = []string{"query"}
	search.Example = llm.Example{Request: "Where did we park the caravan?", Args: `{"query": "caravan parked"}`}
	save.Example = llm.Example{Request: "Remember for later: my sister hates olives", Args: `{"text": "The user's sister hates olives."}`}
	search.ReadOnly, get.ReadOnly, get.OnDemand = true, true, true
	search.Class, get.Class, save.Class = tool.Reads, tool.Reads, tool.Undoable
	save.ChecksMask = true // A fact that was saved with the mask can be corrected and forgotten.
	save.Closed = true     // A correction whose text was ignored would forget the fact.
	save.Needs, save.Synonyms = tool.Typed(m.saveNeeds), map[string]string{"content": "text", "fact": "text", "new": "text", "newText": "text", "oldText": "old"}
	return []*tool.Tool{search, get, save}
}

func (m *Memory) runSearch(ctx context.Context, t *turn.Turn, q Query) (string, error) {
	s, err := m.ScopeOf(t)
	if err != nil {
		return "", err
	}
	results, err := m.Search(turn.With(ctx, t), s, q, m.nowFor(t.User()))
	if err != nil {
		return "", err
	}
	for _, h := range slices.Backward(results.Hits) {
		t.Outside.Add(h.outside)
	}
	if results.Degraded != "" && t.Role != turn.Owner {
		// The cause is withheld, since it may name the owner's accounts.
		results.Degraded = "embeddings are missing"
	}
	return results.String(), nil
}

// String is the form for models and terminals.
func (r Results) String() string {
	var parts []string
	if r.Degraded != "" {
		parts = append(parts, "[Degraded, so partly or wholly by keywords: "+r.Degraded+"]")
	}
	for _, h := range r.Hits {
		parts = append(parts, fmt.Sprintf("%s:%d-%d (%s)\n%s", shortPath(h.Path), h.StartLine, h.EndLine, strings.TrimSpace(fmt.Sprintf("%s score %.2f", h.Day, h.Score)), h.Text))
	}
	if len(r.Hits) == 0 {
		parts = append(parts, "Nothing found. Other words may find it.")
	}
	return strings.Join(parts, "\n\n")
}

type getArgs struct {
	Path  string `json:"path"`
	From  int    `json:"from,omitzero"`
	Lines int    `json:"lines,omitzero"`
}

const defaultLines, defaultMessages = 200, 20

func (m *Memory) runGet(ctx context.Context, t *turn.Turn, args getArgs) (text string, err error) {
	s, err := m.ScopeOf(t)
	if err != nil {
		return "", err
	}
	lines := defaultLines
	get := func(s Scope, path string, from, lines int) (string, string, error) {
		return m.getNote(ctx, s, path, from, lines)
	}
	if strings.HasPrefix(args.Path, conversationDir) {
		get, lines = m.getConversation, defaultMessages
	}
	text, outside, err := get(s, args.Path, max(1, args.From), min(cmp.Or(max(0, args.Lines), lines), 10*lines))
	t.Outside.Add(outside)
	if err != nil {
		return "", err
	}
	return cmp.Or(text, "There is nothing there."), nil
}

func (m *Memory) getNote(ctx context.Context, s Scope, path string, from, lines int) (text, outside string, err error) {
	name := nameIn(s, path)
	if _, err := noteName(s, path); err != nil && !isDocument(name) {
		return "", "", err
	}
	root, err := m.openNotes(s)
	if err == nil {
		defer root.Close()
		text, err = m.readAny(ctx, root, name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	all := slices.Collect(strings.Lines(text))
	start := min(from-1, len(all))
	end := min(start+lines, len(all))
	text = strings.Join(all[start:end], "")
	if end < len(all) {
		text += fmt.Sprintf("[%d more lines, from %d]", len(all)-end, end+1)
	}
	outside, err = m.outsideInNote(s, name)
	return text, outside, err
}

type saveArgs struct {
	Text string `json:"text,omitzero"`
	Path string `json:"path,omitzero" jsonschema:"MEMORY.md if it always matters; default: today's note"`
	Old  string `json:"old,omitzero" jsonschema:"saved text to correct, or to forget if text is empty"`
}

// target returns the note that a call would change.
func (m *Memory) target(t *turn.Turn, args *saveArgs) (s Scope, name string, err error) {
	args.Text, args.Old = strings.TrimSpace(args.Text), strings.TrimSpace(args.Old)
	s, err = m.ScopeOf(t)
	switch {
	case err != nil:
	case args.Text == "" && args.Old == "":
		err = errors.New(`give text to save, old to forget, or both to correct, as in {"text": "The user's sister hates olives."}`)
	case strings.Contains(m.Secrets.Redact(args.Text), secret.Mask):
		err = errors.New("nothing was saved, since notes hold no keys; save the fact without the key, and tell the user that an owner can keep one with /secret")
	case args.Path != "":
		name, err = noteName(s, args.Path)
	case args.Old != "":
		name, err = m.find(s, args.Old)
	default:
		name = m.todaysNote(t)
	}
	return s, name, err
}

func (m *Memory) saveNeeds(ctx context.Context, t *turn.Turn, args saveArgs) ([]tool.Need, error) {
	s, name, err := m.target(t, &args)
	if args.Text == "" && errors.Is(err, errInNoNote) {
		return nil, nil
	} else if err != nil || !t.Outside.Seen() || !workspace.Steers(s.Dir, name) {
		return nil, err
	}
	if name == longTermNote && args.Old == "" {
		return nil, nil
	} else if name == longTermNote {
		if _, asked := m.ownChange(ctx, t, s, args); asked {
			return nil, nil
		}
	}
	what := "adding:\n" + args.Text
	if args.Old != "" {
		what = "replacing:\n" + args.Old + "\nwith:\n" + cmp.Or(args.Text, "(nothing)")
	}
	need := tool.Risky(fmt.Sprintf("change what I always keep in mind (%s), %s", name, what))
	need.Private = s.Tier == UserTier
	return []tool.Need{need}, nil
}

func (m *Memory) runSave(ctx context.Context, t *turn.Turn, args saveArgs) (string, error) {
	s, name, err := m.target(t, &args)
	if args.Text == "" && errors.Is(err, errInNoNote) {
		reached, stated, err := m.forgetInConversations(ctx, t, s, args.Old)
		if err == nil && !stated {
			return "", errInNoNote
		}
		return "No note has that exact text, so none was changed; memory_search shows how a note words it. " + reached, err
	} else if err != nil {
		return "", err
	}
	if name == longTermNote && t.Outside.Seen() {
		if args.Old == "" {
			return m.addAfterOutside(ctx, t, s, args.Text)
		}
		// A change that the person has not asked for has had their approval.
		if own, asked := m.ownChange(ctx, t, s, args); asked {
			args = own
		}
	}
	if args.Old == "" {
		if err := m.save(t, s, name, args.Text); err != nil {
			return "", err
		}
		return "Saved to " + name + ".", nil
	}
	return m.correct(ctx, t, s, name, args)
}
