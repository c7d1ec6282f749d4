package store

import (
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Holder is whose a list is: the household's, a user's or a group's.
type Holder string

// Household holds the lists that everyone in it shares.
const Household Holder = "household"

const groupHolder = "group"

// UserHolder returns the holder of a user's private lists.
func UserHolder(user string) Holder { return Holder("user:" + user) }

// ChatHolder returns the holder of a group chat's lists, which is the same in all its threads.
func ChatHolder(at chat.Address) Holder {
	return Holder(turn.SessionKey(groupHolder).Below(at.Channel, at.Chat))
}

// SessionHolder is [ChatHolder] for the session of a group.
func SessionHolder(group turn.SessionKey) Holder {
	parts := strings.Split(string(group), ":")
	return Holder(groupHolder + ":" + parts[2] + ":" + parts[4])
}

// A List is a list or a note, without its entries.
type List struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Note   bool   `json:"note,omitzero"`
	Maker  string `json:"maker"`
	Holder Holder `json:"holder"`
	// SharedWith has the groups that see one of the household's.
	SharedWith []Holder `json:"sharedWith,omitempty"`
	// Outside is the outside text that may be behind its name.
	Outside string `json:"outside,omitzero"`
}

// A ListEntry is an item of a list, or a part of a note.
type ListEntry struct {
	ID       string `json:"id"`
	Position int    `json:"position"`
	Text     string `json:"text"`
	Ticked   bool   `json:"ticked,omitzero"`
	// Author is a user, and AuthorName what their chat service called them.
	Author     string `json:"author"`
	AuthorName string `json:"authorName,omitzero"`
	ByOwner    bool   `json:"byOwner,omitzero"`
	// Outside is the outside text that may be behind it.
	Outside string `json:"outside,omitzero"`
}

const selectLists = `SELECT id, name, note, maker, holder, shared_with, outside FROM lists `

func listColumns(l *List) []any {
	return []any{&l.ID, &l.Name, &l.Note, &l.Maker, &l.Holder, asJSON{&l.SharedWith}, &l.Outside}
}

// List returns one list, or [ErrNotFound].
func (r Reader) List(id string) (List, error) {
	return one(r, listColumns, selectLists+`WHERE id = ?`, id)
}

// Lists returns those of a holder.
func (r Reader) Lists(of Holder) ([]List, error) {
	return list(r, listColumns, selectLists+`WHERE holder = ? ORDER BY lower(name), id`, of)
}

// PutList adds or changes a list.
func (tx *Tx) PutList(l List) error {
	return tx.exec(`
		INSERT INTO lists (id, name, note, maker, holder, shared_with, outside) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name, holder = excluded.holder, shared_with = excluded.shared_with, outside = excluded.outside`,
		l.ID, l.Name, l.Note, l.Maker, l.Holder, asJSON{l.SharedWith}, l.Outside)
}

// DeleteList removes a list with its entries.
func (tx *Tx) DeleteList(id string) error { return tx.exec(`DELETE FROM lists WHERE id = ?`, id) }

// ListEntries returns the entries of a list in their order.
func (r Reader) ListEntries(id string) ([]ListEntry, error) {
	return list(r, func(e *ListEntry) []any {
		return []any{&e.ID, &e.Position, &e.Text, &e.Ticked, &e.Author, &e.AuthorName, &e.ByOwner, &e.Outside}
	}, `SELECT id, position, text, ticked, author, author_name, by_owner, outside FROM list_entries WHERE list = ? ORDER BY position, id`, id)
}

// CountOpenEntries returns how many entries of a list are not ticked.
func (r Reader) CountOpenEntries(id string) (int, error) {
	return one(r, scalar[int], `SELECT count(*) FROM list_entries WHERE list = ? AND ticked = 0`, id)
}

// PutListEntry adds an entry to a list, or changes its tick and its origin.
func (tx *Tx) PutListEntry(list string, e ListEntry) error {
	return tx.exec(`
		INSERT INTO list_entries (id, list, position, text, ticked, author, author_name, by_owner, outside) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET ticked = excluded.ticked, outside = excluded.outside`,
		e.ID, list, e.Position, e.Text, e.Ticked, e.Author, e.AuthorName, e.ByOwner, e.Outside)
}

// DeleteListEntry removes an entry.
func (tx *Tx) DeleteListEntry(id string) error {
	return tx.exec(`DELETE FROM list_entries WHERE id = ?`, id)
}

// eraseGroupLists removes the lists of a group whose last session an erasure has taken.
func (tx *Tx) eraseGroupLists(e *Erasure) error {
	if !e.Session.IsGroup() {
		return nil
	}
	group := ":" + strings.Join(strings.Split(string(e.Session), ":")[2:5], ":")
	if inUse, err := tx.HasSessionWith(turn.SessionKey(group)); inUse || err != nil {
		return err
	}
	return tx.exec(`DELETE FROM lists WHERE holder = ?`, SessionHolder(e.Session))
}
