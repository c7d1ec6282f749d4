package undo

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// A journal has these entries besides the sandbox's operations.
const (
	// opSettle gives the state in which changes have left a place.
	opSettle sandbox.FileOp = 's'
	// opHeld names a file that is still open for writing.
	opHeld sandbox.FileOp = 'h'
	// opRestored says that an undo has taken back the step at Position.
	opRestored sandbox.FileOp = 'u'
	// opCopy replaces a file with the content at the absolute path From.
	opCopy sandbox.FileOp = 'c'
	// opOverwrite is opCopy into the file that is there, so that its other names change too.
	opOverwrite sandbox.FileOp = 'o'
	// opLasting has words for something that cannot be taken back.
	opLasting sandbox.FileOp = 'n'
)

// An entry is one line of a journal. It is written before the change that it tells of, unless that is past.
type entry struct {
	Op sandbox.FileOp `json:"op"`
	place
	// From is a name beneath the same root.
	From rawText `json:"from,omitzero"`
	// Undoable is false for a change of which only the observer is told.
	Undoable bool `json:"undoable,omitzero"`
	// State is that of the place. In a change it begins a new step, where the last one
	// does not have what it takes to restore the file. Source is the state of From.
	State    *state `json:"state,omitzero"`
	Source   *state `json:"source,omitzero"`
	Position int    `json:"position,omitzero"`
	Text     string `json:"text,omitzero"`

	// past is [sandbox.FileEvent.Past].
	past bool
}

func (e *entry) from() place { return place{e.Root, e.From} }

// A track follows a file from its step's beginning, through moves, to its last state.
type track struct {
	step  *step
	moves []*step
	// linked says that the file has been given another name, under which it may change unseen.
	linked bool
}

// A replay makes steps of a journal's entries. It does not look at the disk, so that it comes
// to the same steps after a kill.
type replay struct {
	batch
	tracks map[place]*track
	// unsettled has the tracks whose last state is not known yet.
	unsettled map[place]bool
}

func newReplay(id string, by actor) *replay {
	return &replay{batch: batch{id: id, Dir: by.Dir}, tracks: map[place]*track{}, unsettled: map[place]bool{}}
}

// apply takes in an entry whose change has taken place.
func (r *replay) apply(e *entry) {
	switch {
	case e.Op == opSettle:
		r.settle(e.place, *e.State)
	case e.Op == opRestored:
		r.Restored = append(r.Restored, e.Position)
	case e.Op == opLasting:
		r.Steps = append(r.Steps, &step{Lasting: e.Text})
	case !e.Undoable:
	case e.Op == sandbox.OpMove:
		r.move(e)
	case e.Op == sandbox.OpExchange:
		aside := place{e.Root, e.Name + swapSuffix}
		r.carry(e.place, aside, *e.State)
		r.carry(e.from(), e.place, *e.Source)
		r.carry(aside, e.from(), *e.State)
	case e.Op == sandbox.OpRemove:
		r.touch(e.place, e.State, false)
		r.end(e.place)
	case e.Op == sandbox.OpLink:
		// Whatever is written under the new name changes the old one too.
		r.touch(e.from(), e.Source, false)
		r.touch(e.place, e.State, false)
		if t := r.tracks[e.from()]; t != nil {
			t.linked = true
		}
	default:
		r.touch(e.place, e.State, e.Op == sandbox.OpAttributes)
	}
}

// swapSuffix names the third place that two need to be swapped.
const swapSuffix = ".chela-swap"

// touch notes a change at a place, in a new step if before is set.
func (r *replay) touch(p place, before *state, attributes bool) {
	if before != nil {
		if r.unsettled[p] {
			r.settle(p, *before)
		}
		s := &step{place: p, Before: *before, Attributes: attributes}
		r.Steps, r.tracks[p] = append(r.Steps, s), &track{step: s}
	}
	if r.tracks[p] != nil {
		r.unsettled[p] = true
	}
}

func (r *replay) settle(p place, now state) {
	now.Image, now.Lost = "", ""
	if t := r.tracks[p]; t != nil {
		t.step.After = now
		for _, move := range t.moves {
			move.After = now
		}
	}
	delete(r.unsettled, p)
}

// end notes that nothing is at a place any more.
func (r *replay) end(p place) {
	r.settle(p, state{})
	delete(r.tracks, p)
}

func (r *replay) move(e *entry) {
	r.touch(e.place, e.State, false)
	source := r.tracks[e.from()]
	if source != nil && source.step.Before.Kind == absent && e.Source.Kind != directory && (r.unsettled[e.from()] || source.step.After.same(*e.Source)) {
		// A new file is put in its place, as editors save. That is a change and no move.
		r.end(e.from())
		return
	}
	r.end(e.place)
	r.carry(e.from(), e.place, *e.Source)
}

// carry records a move to a vacant place, and has the tracks follow it.
func (r *replay) carry(from, to place, moved state) {
	s := &step{place: from, To: to.Name, After: moved}
	r.Steps = append(r.Steps, s)
	if t := r.tracks[from]; t != nil && (r.unsettled[from] || t.step.After.same(moved)) {
		t.moves = append(t.moves, s)
		r.follow(from, to)
	}
	delete(r.tracks, from)
	if moved.Kind != directory {
		return
	}
	var beneath []place
	for p := range r.tracks {
		if p.Root == from.Root && strings.HasPrefix(string(p.Name), string(from.Name)+"/") {
			beneath = append(beneath, p)
		}
	}
	for _, p := range beneath {
		r.follow(p, place{p.Root, to.Name + p.Name[len(from.Name):]})
	}
}

func (r *replay) follow(from, to place) {
	r.tracks[to] = r.tracks[from]
	if r.unsettled[from] {
		r.unsettled[to] = true
	}
	delete(r.tracks, from)
	delete(r.unsettled, from)
}

// keepOnly drops the steps that are not wanted, with their images.
func (b *batch) keepOnly(im *images, wanted func(*step) bool) {
	b.Steps = slices.DeleteFunc(b.Steps, func(s *step) bool {
		if wanted(s) {
			return false
		}
		im.drop(&s.Before)
		return true
	})
}

// dropIdle drops the steps that changed nothing, and all of them if together they did not.
func (b *batch) dropIdle(im *images) {
	b.keepOnly(im, func(s *step) bool { return !s.isFile() || !s.Before.same(s.After) })
	if len(describe(b.Steps, "", asDone)) == 0 {
		b.keepOnly(im, func(*step) bool { return false })
	}
}
