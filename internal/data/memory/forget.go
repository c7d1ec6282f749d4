package memory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	plural "github.com/dustin/go-humanize/english"
	"github.com/kljensen/snowball/english"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// maxForgottenTurns is how many turns a fact may stand in. Words that more have are too
// common to be one fact.
const maxForgottenTurns = 200

var errInNoNote = errors.New("old is in no note; copy it exactly from memory_search")

// A fact is a text to forget, as it is looked for in conversations.
type fact struct{ terms []string }

func newFact(text string) fact {
	// A note speaks of "the user" or "the owner", where the person said "my".
	terms := index.Terms(strings.NewReplacer("user's", "", "owner's", "").Replace(strings.ToLower(text)))
	terms = slices.DeleteFunc(terms, func(term string) bool { return english.IsStopWord(term) || term == "user" || term == "owner" })
	slices.Sort(terms)
	return fact{slices.Compact(terms)}
}

// shared returns the most of the fact's terms that one line of a text has.
func (f fact) shared(text string) (most int) {
	for line := range strings.Lines(text) {
		terms, n := index.Terms(line), 0
		for _, term := range f.terms {
			if slices.Contains(terms, term) {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}

// in reports whether one line of a text has three quarters of the fact's terms.
func (f fact) in(text string) bool { return 4*f.shared(text) >= 3*len(f.terms) }

// statedIn reports whether a person or the assistant states the fact in a message. That includes
// the call which saved it, and so finds the turn in which the person told it in whatever words.
func (f fact) statedIn(m llm.Message) bool {
	return m.Role != llm.Tool && (f.in(m.Text) || slices.ContainsFunc(m.Calls, func(c llm.Call) bool { return f.in(c.Args) }))
}

// mentions returns the parts of a conversation that would bring the fact back: each turn that
// states it, and where a tool or recall only turned it up, that result and what was then said of it.
func (m *Memory) mentions(ctx context.Context, f fact, id turn.ConversationID) (parts []store.Forgotten, err error) {
	var hidden, recalledIn turn.RunID
	recalled, err := m.DB.Recalled(id, 0)
	if err != nil {
		return nil, err
	}
	err = m.DB.EachEntry(id, 0, func(e store.Entry) error {
		if slices.ContainsFunc(recalled[e.ID], func(p store.Recollection) bool { return f.in(p.Text) }) {
			recalledIn = e.Run
		}
		switch said := e.Message; {
		case e.Run != "" && e.Run == hidden:
		case f.statedIn(said):
			part := store.Forgotten{Conversation: id, Run: e.Run}
			if e.Run == "" { // Imported history is not divided into turns.
				part.Entry = e.ID
			}
			parts, hidden = append(parts, part), e.Run
		case said.Role == llm.Tool && f.in(said.Text),
			said.Role == llm.Assistant && e.Run != "" && e.Run == recalledIn && f.shared(said.Text) > 0:
			parts, recalledIn = append(parts, store.Forgotten{Conversation: id, Run: e.Run, Entry: e.ID}), e.Run
		}
		return context.Cause(ctx)
	})
	return parts, err
}

var errTooCommon = errors.New("the words are too common to tell one fact")

// hideFact keeps a fact from being recalled out of the conversations of a scope, and returns how
// many have it. It deletes nothing, so that the person can take it back if outside text was behind it.
func (m *Memory) hideFact(ctx context.Context, t *turn.Turn, s Scope, f fact) (conversations int, err error) {
	if len(f.terms) == 0 {
		return 0, errTooCommon
	}
	pasts, err := m.pastsOf(s)
	if err != nil {
		return 0, err
	}
	var parts []store.Forgotten
	if t.Claim.Conversation != 0 {
		// The turn that asks to forget a fact states it too.
		parts = append(parts, store.Forgotten{Conversation: t.Claim.Conversation, Run: t.Claim.Run})
	}
	turns := 0
	reached := map[turn.ConversationID]bool{}
	for _, past := range pasts {
		found, err := m.mentions(ctx, f, past.ID)
		if err != nil {
			return 0, err
		}
		for _, part := range found {
			if part.Run != "" && part.Run == t.Claim.Run {
				continue
			}
			parts, reached[past.ID] = append(parts, part), true
			if part.Entry == 0 || part.Run == "" {
				turns++
			}
		}
	}
	if turns > maxForgottenTurns {
		return 0, errTooCommon
	}
	return len(reached), m.DB.Update(func(tx *store.Tx) error { return errors.Join(m.hide(tx, t, parts), dropRecalled(tx, f, pasts)) })
}

// forgetInConversations hides a fact and keeps it from being learned. It returns what the model is
// told of that, and whether any conversation or note states it.
func (m *Memory) forgetInConversations(ctx context.Context, t *turn.Turn, s Scope, text string) (told string, stated bool, err error) {
	pending, err := m.unlearn(t, s, text)
	if err != nil {
		return "", false, err
	}
	f := newFact(text)
	reached, err := m.hideFact(ctx, t, s, f)
	if errors.Is(err, errTooCommon) {
		return "Past conversations were left as they are, because those words are too common to tell one fact. To reach them, give the whole fact as old.", false, nil
	} else if err != nil {
		return "", false, err
	}
	found := "No earlier turn of a conversation was found to state it."
	if pending && reached == 0 {
		found = "It will not be learned from a recent turn that has some of its words, though a search may still find that."
	} else if reached > 0 {
		found = fmt.Sprintf("It is no longer recalled from the %s in which it was found; a mention in quite other words may remain.", plural.Plural(reached, "conversation", ""))
	}
	notes, err := m.notesStating(s, f)
	if len(notes) > 0 {
		// Only their names are given, since a note may hold outside text, which reading it makes known.
		found += " It is not forgotten yet, as it seems to stand in other words in " + textfile.Excerpt(strings.Join(notes, ", "), 500) + ". Read each with memory_get, and call again with its line as old."
	}
	return found + " This conversation shows it until /new. Tell the user that the text is hidden and not erased: /undo brings it back, and /delete erases a conversation.", pending || reached+len(notes) > 0, err
}

// dropRecalled erases the copies of a fact that recall has put beside messages. Undo need not
// bring them back, since recall finds the fact again.
func dropRecalled(tx *store.Tx, f fact, pasts map[string]store.Past) error {
	for _, past := range pasts {
		if err := tx.DropRecalled(past.ID, func(p store.Recollection) bool { return f.in(p.Text) }); err != nil {
			return err
		}
	}
	return nil
}

// notesStating returns the names of a scope's notes that state a fact.
func (m *Memory) notesStating(s Scope, f fact) ([]string, error) {
	names, err := m.NoteNames(s)
	return slices.DeleteFunc(names, func(name string) bool {
		// A note that cannot be read is not recalled either.
		text, err := m.readNote(s, name)
		return err != nil || !f.in(text)
	}), err
}

// undoKind is the kind of change that hides parts of conversations.
const undoKind = "forgetting"

// hide keeps parts of conversations from being recalled, in a way that undo can take back.
func (m *Memory) hide(tx *store.Tx, t *turn.Turn, parts []store.Forgotten) (err error) {
	c := undo.Change{Kind: undoKind, ID: rand.Text(), Title: "the block on recalling a fact from past conversations"}
	if c.After, err = codec.Marshal(parts); err != nil {
		return err
	}
	if err := tx.Forget(c.ID, parts); err != nil || m.Undo == nil {
		return err
	}
	return m.Undo.Record(tx, &t.Request, t.Claim.Conversation, c)
}

// restoreHidden implements [undo.Restorer].
func restoreHidden(tx *store.Tx, _ turn.Authority, c undo.Change) (*undo.Change, error) {
	c.Before, c.After = c.After, c.Before
	if _, err := tx.Unforget(c.ID); err != nil || len(c.After) == 0 {
		return &c, err
	}
	var parts []store.Forgotten
	if err := codec.Unmarshal(c.After, &parts); err != nil {
		return nil, err
	}
	return &c, tx.Forget(c.ID, parts)
}
