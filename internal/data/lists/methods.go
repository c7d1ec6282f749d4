package lists

import (
	"cmp"
	"context"
	"slices"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The methods. They reach the lists that the caller has in their direct chat.
var (
	ListMethod   = rpc.Method[Ref, Shelf]{Name: "lists.list", Scope: rpc.Read, AnyPerson: true, Summary: "List the caller's own and shared lists, with the items of one"}
	ChangeMethod = rpc.Method[Change, Ref]{Name: "lists.change", Scope: rpc.Write, AnyPerson: true, Summary: "Change a list, by `make`, `add`, `tick`, `untick`, `remove`, `clear_ticked` or `delete`"}
)

// The parameters and results of the methods.
type (
	// A Ref names a list.
	Ref struct {
		ID string `json:"id,omitzero"`
	}
	// A Shelf has the lists that someone sees, and the items of the one with the id Open. That is
	// the first, unless another that exists was asked for.
	Shelf struct {
		Lists []Summary `json:"lists"`
		Open  string    `json:"open"`
		Items []Item    `json:"items"`
	}
	// A Summary is a list or a note, without its entries.
	Summary struct {
		ID        string `json:"id"`
		Name      string `json:"name"`
		Note      bool   `json:"note,omitzero"`
		Shared    bool   `json:"shared,omitzero"`
		MayDelete bool   `json:"mayDelete,omitzero"`
	}
	// An Item is an entry. By names its author, if that is someone else.
	Item struct {
		ID     string `json:"id"`
		Text   string `json:"text"`
		Ticked bool   `json:"ticked,omitzero"`
		By     string `json:"by,omitzero"`
	}
	// A Change touches only what it names, so that two people can write at once.
	Change struct {
		Ref
		Action string `json:"action"`
		// Text is the name of a new list, or what to add. Shared makes a new list the household's.
		Text   string `json:"text,omitzero"`
		Shared bool   `json:"shared,omitzero"`
		// Item is the id of what to tick, untick or remove.
		Item string `json:"item,omitzero"`
	}
)

func (k *keeper) serve(table rpc.Table) {
	ListMethod.Serve(table, k.shelf)
	ChangeMethod.Serve(table, feature.InTx(k.env.DB, k.change))
}

func (k *keeper) beginFor(db store.Reader, caller rpc.Caller) (*operation, error) {
	session := cmp.Or(caller.From.Session, turn.NewSessionKey(k.env.Agents[0].ID, turn.MainSession))
	req := turn.NewRequest(caller.Authority(session), turn.FromUser, "lists:"+newID(), "Lists, in the dashboard")
	if !k.MayUse(req, toolName) {
		return nil, errNoLists
	}
	o, err := k.begin(db, req, nil)
	o.byHand = true
	return o, err
}

func (k *keeper) shelf(_ context.Context, caller rpc.Caller, p Ref) (s Shelf, err error) {
	o, err := k.beginFor(k.env.DB.Reader, caller)
	if err != nil || len(o.all) == 0 {
		return s, err
	}
	for _, l := range o.all {
		s.Lists = append(s.Lists, Summary{l.ID, l.Name, l.Note, !o.isPrivate(l), l.Maker == o.user || o.owner})
		if s.Open == "" || l.ID == p.ID {
			s.Open = l.ID
		}
	}
	entries, err := o.db.ListEntries(s.Open)
	names := map[string]string{o.user: ""}
	for _, e := range entries {
		if _, known := names[e.Author]; !known {
			names[e.Author] = o.authorOf(e)
		}
		s.Items = append(s.Items, Item{e.ID, e.Text, e.Ticked, names[e.Author]})
	}
	return s, err
}

func (k *keeper) change(tx *store.Tx, caller rpc.Caller, c Change) (Ref, error) {
	o, err := k.beginFor(tx.Reader, caller)
	if err == nil {
		err = o.planChange(c)
	}
	if err != nil || len(o.edits) == 0 {
		return c.Ref, err
	}
	conversation, err := tx.OpenConversation(o.req.Session, o.user)
	if err != nil {
		return c.Ref, err
	}
	return Ref{o.edits[0].list.ID}, o.commit(tx, conversation)
}

func (o *operation) planChange(c Change) error {
	if c.Action == "make" {
		o.List, o.Whose = oneLine(c.Text), map[bool]string{false: private, true: shared}[c.Shared]
		if o.List == "" {
			return admit(o.db, store.List{}, true)
		} else if _, _, err := o.findOrMake(false); err != nil || len(o.edits) > 0 {
			return err
		}
		return errNameTaken
	}
	i := slices.IndexFunc(o.all, func(l store.List) bool { return l.ID == c.ID })
	if i < 0 {
		return turn.Notice("That list has been deleted, or is not shared with you.")
	}
	// With no other list in sight, the name can mean only this one.
	l := o.all[i]
	o.all = []store.List{l}
	switch c.Action {
	case "add":
		if l.Note {
			return o.plan(order{Action: c.Action, List: l.Name, Text: c.Text})
		}
		return o.plan(order{Action: c.Action, List: l.Name, Items: splitItems(c.Text)})
	case "clear_ticked", "delete":
		return o.plan(order{Action: c.Action, List: l.Name})
	case "tick", "untick", "remove":
		return o.planItem(l, c)
	}
	return refuse("There is no action %q. Use make, add, tick, untick, remove, clear_ticked or delete.", c.Action)
}

func (o *operation) planItem(l store.List, c Change) error {
	entries, err := o.db.ListEntries(l.ID)
	i := slices.IndexFunc(entries, func(e store.ListEntry) bool { return e.ID == c.Item })
	switch ticked := c.Action == "tick"; {
	case err != nil:
		return err
	case l.Note:
		return turn.Notice("That is a note, which has no items.")
	case i < 0:
		return turn.Notice("That item is no longer on the list.")
	case c.Action == "remove":
		o.changeEntry(l, &entries[i], nil)
	case entries[i].Ticked != ticked:
		changed := entries[i]
		changed.Ticked = ticked
		o.changeEntry(l, &entries[i], &changed)
	}
	return nil
}
