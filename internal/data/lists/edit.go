package lists

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// undoKind is the kind of a list's changes.
const undoKind = "list"

// A patch has those rows of a list that an edit touches, as they are on one side of it.
type patch struct {
	List    *store.List       `json:"list,omitzero"`
	Entries []store.ListEntry `json:"entries,omitempty"`
	// By made the edit, and In is the group in which they did.
	By string       `json:"by"`
	In store.Holder `json:"in,omitzero"`
}

func (p patch) empty() bool { return p.List == nil && len(p.Entries) == 0 }

func (p patch) has(id string) bool {
	return slices.ContainsFunc(p.Entries, func(e store.ListEntry) bool { return e.ID == id })
}

func (p patch) same(other patch) bool {
	a, b := p.List, other.List
	return slices.Equal(p.Entries, other.Entries) && (a == nil) == (b == nil) &&
		(a == nil || a.Name == b.Name && a.Holder == b.Holder && a.Outside == b.Outside && slices.Equal(a.SharedWith, b.SharedWith))
}

// An edit is what undo takes back whole or not at all. Each item has one of its own.
type edit struct {
	list          store.List
	title         string
	before, after patch
	// expected says that a reply need not point it out after outside text.
	expected bool
}

func (o *operation) changeList(before, after *store.List) {
	l := *cmp.Or(after, before)
	o.edits = append(o.edits, edit{list: l, title: o.undoTitle(l, ""), before: patch{List: before}, after: patch{List: after}, expected: before == nil})
}

func (o *operation) changeEntry(l store.List, before, after *store.ListEntry) {
	entry, part := *cmp.Or(after, before), "something in "
	if o.outsideIn(entry) == "" { // The model is told of an undo in these words.
		part = "“" + textfile.Excerpt(entry.Text, 40) + "” in "
	}
	// A person would miss what is taken from a list, and others read what is added to a shared one.
	e := edit{list: l, title: o.undoTitle(l, part), expected: o.dictated(entry.Text) || before == nil && l.Holder == o.home()}
	if before != nil {
		e.before.Entries = []store.ListEntry{*before}
	}
	if after != nil {
		e.after.Entries = []store.ListEntry{*after}
	}
	o.edits = append(o.edits, e)
}

// undoTitle names a list, or a part of it, among a person's changes. Owners see each other's
// changes, so a private list of theirs goes unnamed.
func (o *operation) undoTitle(l store.List, part string) string {
	switch hidden := o.owner && o.isPrivate(l); {
	case hidden && part != "":
		return "something in a private " + kindOf(l)
	case hidden:
		return "a private " + kindOf(l)
	}
	return part + "the " + kindOf(l) + " “" + l.Name + "”"
}

// commit writes an operation's edits, and records them for undo.
func (o *operation) commit(tx *store.Tx, in turn.ConversationID) error {
	var changes []undo.Change
	for _, e := range o.edits {
		if err := apply(tx, e.list.ID, e.before, e.after); err != nil {
			return err
		}
		c := undo.Change{Kind: undoKind, ID: e.list.ID, Title: e.title, Notable: !e.expected}
		var beforeErr, afterErr error
		c.Before, beforeErr = o.encode(e.before)
		c.After, afterErr = o.encode(e.after)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		changes = append(changes, c)
	}
	if len(changes) == 0 {
		return nil
	}
	return o.Undo.Record(tx, o.req, in, changes...)
}

func (v viewer) encode(p patch) (codec.Raw, error) {
	if p.empty() {
		return nil, nil
	}
	p.By, p.In = v.user, v.group
	return codec.Marshal(p)
}

func decode(raw codec.Raw) (p patch, err error) {
	if len(raw) > 0 {
		err = codec.Unmarshal(raw, &p)
	}
	return p, err
}

// apply takes a list from one side of an edit to the other.
func apply(tx *store.Tx, id string, from, to patch) (err error) {
	if from.List != nil && to.List == nil {
		return tx.DeleteList(id)
	} else if to.List != nil {
		err = tx.PutList(*to.List)
	}
	for _, e := range from.Entries {
		if err == nil && !to.has(e.ID) {
			err = tx.DeleteListEntry(e.ID)
		}
	}
	for _, e := range to.Entries {
		if err == nil {
			err = tx.PutListEntry(id, e)
		}
	}
	return err
}

// restore implements [undo.Restorer]. It looks only at the rows that the edit touched, so what
// others have added since stays.
func (k *keeper) restore(tx *store.Tx, by turn.Authority, c undo.Change) (*undo.Change, error) {
	before, beforeErr := decode(c.Before)
	after, afterErr := decode(c.After)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	l, err := tx.List(c.ID)
	exists := err == nil
	switch {
	case !exists && !errors.Is(err, store.ErrNotFound):
		return nil, err
	case !exists && before.empty():
		return nil, nil
	case !exists && (before.List == nil || after.List != nil):
		return nil, turn.Notice("it has been deleted since")
	case !exists:
		l = *before.List
	}
	if err := k.mayRestore(tx.Reader, &by, l, cmp.Or(before.By, after.By), cmp.Or(before.In, after.In)); err != nil {
		return nil, err
	}
	entries, err := tx.ListEntries(c.ID)
	if err != nil {
		return nil, err
	}
	now := patch{Entries: slices.DeleteFunc(slices.Clone(entries), func(e store.ListEntry) bool { return !before.has(e.ID) && !after.has(e.ID) })}
	if exists && cmp.Or(before.List, after.List) != nil {
		now.List = &l
	}
	switch {
	case now.same(before):
		return nil, nil
	case !now.same(after):
		return nil, undo.ErrChangedSince
	case after.List != nil && before.List == nil && len(entries) > len(now.Entries):
		return nil, turn.Notice("more has been added to it since")
	}
	if before.List != nil {
		if err := admit(tx.Reader, *before.List, false); errors.Is(err, errNameTaken) {
			return nil, turn.Notice("another list or note has its name now")
		} else if err != nil {
			return nil, err
		}
	}
	c.Before, c.After = c.After, c.Before
	return &c, apply(tx, c.ID, after, before)
}

// mayRestore refuses to change a list that someone no longer reaches, or never did: owners can
// undo each other's turns. editor made the change, in a group unless that is empty.
func (k *keeper) mayRestore(db store.Reader, by *turn.Authority, l store.List, editor string, group store.Holder) error {
	v, err := k.viewerOf(db, by)
	if err != nil || v.sees(l) {
		return err
	}
	if there := (viewer{user: editor, group: group}); v.user == editor && (there.sees(l) || v.household && l.Holder == store.Household) {
		return nil
	}
	return turn.Notice("it is not shared with you")
}
