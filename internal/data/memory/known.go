package memory

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/turn"
)

// maxKnownBytes is how much of a scope's notes, the newest first, new facts are compared with.
const maxKnownBytes = 1 << 20

// A knownFact is a line of a note, as learning sees it.
type knownFact struct {
	line
	fact
	// fixed says that it may not be corrected, and newer that it was written after the words
	// that are being learned from.
	fixed, newer bool
}

// Knowledge is what the notes have already. The model is shown a part.
type knowledge struct{ all, shown []knownFact }

// knownFacts shows as many lines as there is room for: first those that have most of the person's
// words, and then the newest, since "I have moved" shares no word with where they lived.
func (b *batch) knownFacts(room int) (k knowledge, err error) {
	var showable []knownFact
	said, size := newFact(b.words()), 0
	shares, outside := map[line]float64{}, map[string]string{}
	for l, err := range b.lines(b.scope) {
		size += len(l.Text)
		if size > maxKnownBytes {
			break
		} else if err != nil || l.Note == unconfirmedNote || len(l.Text) > maxFactBytes {
			continue // A note that cannot be read must not stop all learning.
		}
		if _, looked := outside[l.Note]; !looked {
			if outside[l.Note], err = b.outsideInNote(b.scope, l.Note); err != nil {
				return k, err
			}
		}
		// Running text is the person's own writing, and not a fact to be reworded.
		f := knownFact{line: l, fact: newFact(l.Text), fixed: !l.isItem() || b.foreign && l.Note == longTermNote}
		k.all = append(k.all, f)
		if b.foreign || outside[l.Note] == "" && !l.isMarked() {
			showable, shares[l] = append(showable, f), float64(f.common(said))/float64(max(1, len(f.terms)))
		}
	}
	slices.SortStableFunc(showable, func(a, b knownFact) int { return cmp.Compare(shares[b.line], shares[a.line]) })
	var digests []string
	for _, f := range showable {
		room -= len(f.Text)
		if room < 0 {
			break
		}
		k.shown, digests = append(k.shown, f), append(digests, digestOfLine(f.Text))
	}
	sources, err := b.DB.FactSources(b.scope.notes(), digests)
	for i := range k.shown {
		f, source := &k.shown[i], sources[digests[i]]
		f.newer = source.Said.After(b.turns[len(b.turns)-1].Created)
		// In shared notes, "the user" may be another owner. The terminal can be any of them.
		another := !slices.Contains([]string{"", b.speaker.User, turn.HostUser}, source.Speaker) && b.speaker.User != turn.HostUser
		f.fixed = f.fixed || another && unnamed().MatchString(f.Text)
	}
	return k, err
}

// plainLine returns a line of a model's without what a reader would not see.
func plainLine(text string) string {
	return oneLine(strings.Map(func(r rune) rune {
		if invisible(r) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, "")))
}

// invisible spares the joiners, without which Persian and many emoji are misspelt.
func invisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.IsSpace(r) && r != '\u200c' && r != '\u200d'
}
