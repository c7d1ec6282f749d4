package lists

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
)

// versionOf names the state of a note. Unlike a number, it cannot be had without reading the note.
func versionOf(parts []store.ListEntry) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write([]byte(part.ID))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:3])
}

// noteText shows a note. If others have written in it, each stretch has its author, and the
// version follows that lets it be replaced.
func (o *operation) noteText(l store.List, parts []store.ListEntry) string {
	var lines, stretch []string
	signed := o.hasOthers(parts)
	for i, part := range parts {
		o.read, stretch = o.read.With(o.outsideIn(part)), append(stretch, part.Text)
		if i+1 < len(parts) && parts[i+1].Author == part.Author {
			continue
		}
		if signed {
			lines = append(lines, o.signature(part)+" wrote:")
		}
		lines, stretch = append(lines, markdown.Block(strings.Join(stretch, "\n"))), nil
	}
	if signed && o.byHand {
		lines = append(lines, "To replace all of it: "+markdown.Literal(fmt.Sprintf("/list write %s #%s: TEXT", o.fullName(l), versionOf(parts))))
	} else if signed {
		lines = append(lines, "To replace all of it, call write with version "+o.quote(versionOf(parts))+".")
	}
	return strings.Join(lines, "\n")
}

// fullName returns a name that means a list even if the viewer has another of its name.
func (o *operation) fullName(l store.List) string {
	if found, _ := o.named(o.all); len(found) > 1 && !o.isPrivate(l) {
		return shared + " " + l.Name
	}
	return l.Name
}

// givenPart returns the order's text as a part that follows others.
func (o *operation) givenPart(l store.List, others []store.ListEntry) (store.ListEntry, error) {
	text := strings.TrimSpace(storable(o.Text + "\n" + strings.Join(o.Items, "\n")))
	length := utf8.RuneCountInString(text)
	for _, part := range others {
		length += utf8.RuneCountInString(part.Text)
	}
	switch {
	case text == "":
		return store.ListEntry{}, refuse("Give the text for the note.")
	case length > maxNoteLength || len(others) >= maxEntries:
		return store.ListEntry{}, refuse("Nothing was written, as a note can have %d characters in %d additions. Write it anew and shorter, or start another.", maxNoteLength, maxEntries)
	}
	o.guardShared(l, text)
	return o.newEntry(text, others), nil
}

func (o *operation) extend(l store.List, parts []store.ListEntry) error {
	part, err := o.givenPart(l, parts)
	if err != nil {
		return err
	}
	o.changeEntry(l, nil, &part)
	o.say("Added that to the end of %s.", o.title(l))
	return nil
}

// write replaces a note. What another person wrote goes only if the writer has seen it.
func (o *operation) write() error {
	l, parts, err := o.findOrMake(true)
	if err != nil {
		return err
	} else if !l.Note {
		return refuse("That is %s. Add or remove its items, or give the note another name.", o.title(l))
	}
	part, err := o.givenPart(l, nil)
	if err != nil {
		return err
	}
	if o.hasOthers(parts) && strings.ToLower(strings.Trim(o.Version, "# ")) != versionOf(parts) {
		return refuse("Nothing was written, as %s has words of someone else's that would be lost. Add to it, or keep what matters of this:\n%s", o.title(l), o.noteText(l, parts))
	}
	part.Position = positionAfter(parts) // An undo then puts them back before all later additions.
	o.edits = append(o.edits, edit{list: l, title: o.undoTitle(l, "the text of "), before: patch{Entries: parts}, after: patch{Entries: []store.ListEntry{part}}, expected: len(parts) == 0 && l.Holder == o.home()})
	o.say("Wrote %s.", o.title(l))
	return nil
}
