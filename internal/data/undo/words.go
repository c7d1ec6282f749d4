package undo

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A wording has the words for what became of things.
type wording struct{ made, changed, removed, moved string }

var (
	asDone   = wording{"made %s", "changed %s", "removed %s", "moved %s to %s"}
	asUndone = wording{"removed %s", "restored %s", "brought back %s", "moved %[2]s back to %[1]s"}
	// asRedone is for the steps of an undo that is taken back.
	asRedone = wording{"removed %s", "changed %s", "made %s", "moved %[2]s to %[1]s"}
)

func (w wording) of(existed, exists bool) string {
	switch {
	case !existed:
		return w.made
	case !exists:
		return w.removed
	}
	return w.changed
}

// notesFolder is on the way to the notes of people and groups, whose place means nothing to them.
const notesFolder = "/memory/notes/"

// shown returns a place as a person knows it, on one line.
func shown(p place, dir rawText) string {
	name := string(p.Name)
	if p.Root != dir && !strings.Contains(filepath.ToSlash(string(p.Root)), notesFolder) {
		name = p.path()
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// An effect is the net change of one place.
type effect struct {
	before, after state
	// files counts those that came or went with a folder.
	files int
}

// netEffects returns what steps have come to, by the first step of each. A folder that came
// or went stands for all that is in it.
func netEffects(steps []*step) map[*step]*effect {
	first, byPlace := map[*step]*effect{}, map[place]*effect{}
	for _, s := range steps {
		if s.To != "" {
			// What happens at the old place from now on happens to another file.
			delete(byPlace, s.place)
		} else if s.isFile() {
			if byPlace[s.place] == nil {
				byPlace[s.place] = &effect{before: s.Before}
				first[s] = byPlace[s.place]
			}
			byPlace[s.place].after = s.After
		}
	}
	for s, e := range first {
		var top *effect
		for dir := path.Dir(string(s.Name)); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if above := byPlace[place{s.Root, rawText(dir)}]; above != nil && (above.before.Kind == absent) != (above.after.Kind == absent) {
				top = above
			}
		}
		idle := e.before.same(e.after)
		if top != nil && !idle && e.before.Kind != directory && e.after.Kind != directory {
			top.files++
		}
		if top != nil || idle {
			delete(first, s)
		}
	}
	return first
}

// describe says what steps have done, one phrase for each thing. dir is the actor's folder.
func describe(steps []*step, dir rawText, w wording) (phrases []string) {
	effects, said := netEffects(steps), map[string]bool{}
	for _, s := range steps {
		var phrase string
		switch e := effects[s]; {
		case s.Lasting != "":
			phrase = s.Lasting
		case s.Change != nil:
			phrase = fmt.Sprintf(w.of(len(s.Change.Before) > 0, len(s.Change.After) > 0), s.Change.Title)
		case s.To != "":
			phrase = fmt.Sprintf(w.moved, shown(s.place, dir), shown(place{s.Root, s.To}, dir))
		case e != nil:
			phrase = fmt.Sprintf(w.of(e.before.Kind != absent, e.after.Kind != absent), e.name(shown(s.place, dir)))
		}
		if phrase != "" && !said[phrase] {
			said[phrase], phrases = true, append(phrases, phrase)
		}
	}
	return phrases
}

func (e *effect) name(name string) string {
	switch {
	case e.before.Kind != directory && e.after.Kind != directory:
		return name
	case e.files == 0:
		return name + "/"
	case e.files == 1:
		return name + "/ (1 file)"
	}
	return fmt.Sprintf("%s/ (%d files)", name, e.files)
}

// describeLeft says what was not taken back and why, once for each thing.
func describeLeft(left []leftover, dir rawText) (phrases []string) {
	said := map[string]bool{}
	for _, l := range left {
		thing := shown(l.place, dir)
		switch {
		case l.Lasting != "":
			thing = l.Lasting
		case l.Change != nil:
			thing = l.Change.Title
		case l.To != "":
			thing = fmt.Sprintf("the move of %s to %s", thing, shown(place{l.Root, l.To}, dir))
		}
		if !said[thing] {
			said[thing], phrases = true, append(phrases, strings.TrimSuffix(thing+": "+l.why, ": "))
		}
	}
	return phrases
}

// abridge keeps the first phrases, and counts the others.
func abridge(phrases []string, most int) []string {
	if len(phrases) <= most+1 {
		return phrases
	}
	return append(slices.Clone(phrases[:most]), fmt.Sprintf("and %d more", len(phrases)-most))
}
