package lists

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/store"
)

var bullet = lazy.Regexp(`^([-*•] )?(\[ ?\] |☐ )?`)

// givenItems returns the items of the order, one for each line, each once and without its bullet.
func (o *operation) givenItems() (items []string, err error) {
	seen := map[string]bool{"": true}
	for line := range strings.Lines(strings.Join(o.Items, "\n") + "\n" + o.Text) {
		item := bullet().ReplaceAllString(oneLine(line), "")
		if utf8.RuneCountInString(item) > maxItemLength {
			return nil, refuse("Nothing was done, as an item can have %d characters. Shorten it, or write a note.", maxItemLength)
		}
		if key := spelling(item); !seen[key] {
			seen[key], items = true, append(items, item)
		}
		if len(items) > maxEntries {
			return nil, errFull
		}
	}
	return items, nil
}

var errFull = refuse("Nothing was done, as a list can have %d items. Clear the ticked ones, or start another list.", maxEntries)

func (o *operation) add() error {
	l, entries, err := o.findOrMake(false)
	if err != nil {
		return err
	} else if l.Note {
		return o.extend(l, entries)
	}
	items, err := o.givenItems()
	if err != nil {
		return err
	} else if len(items) == 0 && len(o.edits) == 0 {
		return refuse("Name the items to add to %s.", o.title(l))
	}
	o.guardShared(l, items...)
	known := map[string]store.ListEntry{}
	for _, e := range entries {
		known[spelling(e.Text)] = e
	}
	var added, there []string
	for _, item := range items {
		old, exists := known[spelling(item)]
		if exists && !old.Ticked {
			there = append(there, item)
			continue
		}
		e := o.newEntry(item, entries)
		entries, added = append(entries, e), append(added, item)
		if exists { // What was ticked and is wanted again is the new author's.
			entries = slices.DeleteFunc(entries, func(other store.ListEntry) bool { return other.ID == old.ID })
			o.changeEntry(l, &old, &e)
		} else {
			o.changeEntry(l, nil, &e)
		}
	}
	if len(entries) > maxEntries {
		return errFull
	}
	if len(added) > 0 {
		o.say("Added %s to %s.", enumerate(added, o.quote, ", "), o.title(l))
	}
	if len(there) > 0 {
		o.say("Already on %s: %s.", o.title(l), enumerate(there, o.quote, ", "))
	}
	return nil
}

// choose finds the entries that the order's items name. Of several that have an item's words,
// it takes the one that is likely, if only one is. It answers for each item that it cannot place,
// and fails if that is all of them.
func (o *operation) choose(likely func(store.ListEntry) bool) (l store.List, chosen []store.ListEntry, err error) {
	l, entries, err := o.findList()
	if err != nil {
		return l, nil, err
	}
	items, err := o.givenItems()
	if err != nil {
		return l, nil, err
	} else if len(items) == 0 {
		return l, nil, refuse("Name the items of %s that you mean.", o.title(l))
	}
	labels := map[string]label{}
	for _, e := range entries {
		labels[e.ID] = labelOf(e.Text)
	}
	for _, item := range items {
		given := labelOf(item)
		found, _ := best(entries, func(e store.ListEntry) fit { return labels[e.ID].fit(given) })
		if fewer := slices.DeleteFunc(slices.Clone(found), func(e store.ListEntry) bool { return !likely(e) }); len(fewer) > 0 {
			found = fewer
		}
		switch {
		case len(found) == 0:
			o.say("%s is not on %s.", o.quote(item), o.title(l))
		case len(found) > 1:
			o.say("%s could be %s, so those were left. Say which.", o.quote(item), enumerate(found, o.item, " or "))
		case !slices.Contains(chosen, found[0]):
			chosen = append(chosen, found[0])
		}
	}
	if len(chosen) == 0 {
		return l, nil, refuse("%s", strings.Join(o.answer, "\n"))
	}
	return l, chosen, nil
}

// findList is [operation.find] for what a note cannot do.
func (o *operation) findList() (store.List, []store.ListEntry, error) {
	l, entries, err := o.find()
	if err == nil && l.Note {
		err = refuse("That is %s, which has no items. Add to it, or write it anew.", o.title(l))
	}
	return l, entries, err
}

func (o *operation) tick(ticked bool) error {
	l, chosen, err := o.choose(func(e store.ListEntry) bool { return e.Ticked != ticked })
	if err != nil {
		return err
	}
	for _, e := range chosen {
		if e.Ticked != ticked {
			changed := e
			changed.Ticked = ticked
			o.changeEntry(l, &e, &changed)
		}
	}
	state := "Open again"
	if ticked {
		state = "Ticked"
	}
	o.say("%s on %s: %s.", state, o.title(l), enumerate(chosen, o.item, ", "))
	return nil
}

func (o *operation) remove() error {
	l, chosen, err := o.choose(func(store.ListEntry) bool { return true })
	if err != nil {
		return err
	}
	for _, e := range chosen {
		o.changeEntry(l, &e, nil)
	}
	o.say("Removed %s from %s.", enumerate(chosen, o.item, ", "), o.title(l))
	return nil
}

func (o *operation) clearTicked() error {
	l, entries, err := o.findList()
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Ticked {
			o.changeEntry(l, &e, nil)
		}
	}
	o.say("Removed %s from %s.", english.Plural(len(o.edits), "ticked item", ""), o.title(l))
	return nil
}
