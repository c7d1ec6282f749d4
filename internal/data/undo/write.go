package undo

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// scratchFolder has Chela's own files in a turn's folder, which are no change of the turn's.
const scratchFolder = ".chela/output/"

// A write is one file that a tool is about to change.
type write struct {
	step
	// outcome is what the observer is told once the write has been made.
	outcome Event
	// scratch says that only the observer is told.
	scratch bool
}

// locate returns the write of a name in a folder. stored says where it is if it is not on disk.
func locate(dir, name string, stored *storage) *write {
	root := paths.Resolve(dir)
	if stored == nil {
		parent := paths.Resolve(filepath.Join(root, path.Dir(name)))
		if resolved, inside := nameIn(root, filepath.Join(parent, path.Base(name))); inside {
			name = resolved
		}
	}
	w := &write{step: step{place: place{rawText(root), rawText(name)}, Stored: stored, After: state{Kind: unknown}}}
	w.outcome = Event{Op: Written, Path: w.path()}
	return w
}

func (k *Keeper) storageOf(t *turn.Turn, name string) *storage {
	if k.files.OnDisk(name) {
		return nil
	}
	return &storage{Space: k.files.Space(t)}
}

// readEvents names each file by where its content really is.
func (k *Keeper) readEvents(dir string, names []string) (events []Event) {
	for _, name := range names {
		at := filepath.Join(paths.Resolve(dir), name)
		if k.files.OnDisk(name) {
			at = paths.Resolve(at)
		}
		events = append(events, Event{Op: Read, Path: at})
	}
	return events
}

// HasRead implements [backend.Recorder].
func (k *Keeper) HasRead(t *turn.Turn, dir string, names []string) error {
	if k.Observer == nil || len(names) == 0 {
		return nil
	}
	by, err := k.actorOf(t)
	if err == nil {
		events := k.readEvents(dir, names)
		err = k.env.DB.UpdateUnsynced(func(tx *store.Tx) error { return k.tell(tx, by.running, events) })
	}
	if err != nil {
		k.env.Log.Error("cannot record which files a tool has read", "error", err)
		t.Outside.Add("a file whose origin I could not look up")
	}
	return err
}

// Changing implements [backend.Recorder].
func (k *Keeper) Changing(t *turn.Turn, dir string, read []string, changes []backend.Change, apply func() error) error {
	by, err := k.actorOf(t)
	if err != nil {
		return err
	}
	var writes []*write
	for _, c := range changes {
		w := locate(dir, c.Name, k.storageOf(t, c.Name))
		w.scratch = dir == t.Dir && strings.HasPrefix(string(w.Name), scratchFolder)
		if c.Remove {
			w.After, w.outcome.Op = state{}, Removed
		} else if !slices.Contains(read, c.Name) {
			w.outcome.Op = Replaced
		}
		if !c.Remove && !c.Streamed() {
			w.After = contentState(c.Data)
		}
		writes = append(writes, w)
	}
	return k.around(by, k.readEvents(dir, read), writes, nil, apply)
}

// Write surrounds a write to one file that does not go through the turn's folder, such as a note.
// dir is a workspace or lies in the home folder. Without a turn, it only calls apply.
func (k *Keeper) Write(t *turn.Turn, dir, name string, apply func() error) error {
	if k == nil || t == nil {
		return apply()
	}
	by, err := k.actorOf(t)
	if err != nil {
		return err
	}
	var stored *storage
	if k.files.Checkouts != nil {
		stored = &storage{Space: store.Space{Agent: t.Agent()}}
		if agent, _ := k.env.Agent(t.Agent()); agent.Workspace != dir {
			stored.Checkout, _ = nameIn(k.env.Home, dir)
		}
	}
	return k.around(by, nil, []*write{locate(dir, name, stored)}, nil, apply)
}

// around commits the earlier state of files, applies their change, and commits its outcome.
// restored is for an undo.
func (k *Keeper) around(by actor, events []Event, writes []*write, restored []int, apply func() error) error {
	if !k.config.Enabled && k.Observer == nil {
		return apply()
	}
	b, blobs := &batch{id: newID(), Dir: by.Dir}, map[string][]byte{}
	im, err := k.newImages(b.id, by.Turn)
	if err != nil {
		return err
	}
	var outcomes []Event
	for _, w := range writes {
		if k.config.Enabled && !w.scratch {
			k.capture(b, im, blobs, w)
		}
		if w.Before.Image != "" {
			events = append(events, Event{Copied, k.copyOf(b.id, w.Before.Image), w.path()})
		}
		if w.outcome.Op != Removed {
			events = append(events, Event{Op: Written, Path: w.path()})
		}
		if w.outcome.Op != Written {
			outcomes = append(outcomes, w.outcome)
		}
	}
	undoable := len(b.Steps) > 0
	commit := func(update func(func(*store.Tx) error) error, events []Event) error {
		if !undoable && (k.Observer == nil || len(events) == 0) {
			return nil
		}
		return update(func(tx *store.Tx) error {
			if err := k.tell(tx, by.running, events); err != nil || !undoable {
				return err
			}
			return k.save(tx, by.Turn, b, blobs)
		})
	}
	if err := commit(k.env.DB.Update, events); err != nil {
		return fmt.Errorf("nothing was changed, since the change could not be recorded: %w", err)
	}
	failure := apply()
	if failure != nil {
		outcomes = nil
	} else {
		b.Restored = restored
	}
	for _, s := range b.Steps {
		k.observeAfter(s, failure != nil)
	}
	b.dropIdle(im)
	blobs = nil
	if err := commit(k.env.DB.UpdateUnsynced, outcomes); err != nil {
		k.env.Log.Error("cannot record the outcome of a change to a file", "error", err)
	}
	return failure
}

// capture adds a write's step to a batch, after those of the folders that it will make.
func (k *Keeper) capture(b *batch, im *images, blobs map[string][]byte, w *write) {
	if w.Stored != nil {
		// If the file cannot be read, the write is about to say why.
		before, data, _ := k.readStored(*w.Stored, string(w.Name))
		if before.Kind == regular && im.admit(&before) {
			blobs[before.Image] = data
		}
		w.Before = before
		b.Steps = append(b.Steps, &w.step)
		return
	}
	first := len(b.Steps)
	for dir := path.Dir(string(w.Name)); dir != "."; dir = path.Dir(dir) {
		p := place{w.Root, rawText(dir)}
		if now, _ := p.look(); now.Kind != absent || slices.ContainsFunc(b.Steps, func(s *step) bool { return s.place == p }) {
			break
		}
		b.Steps = slices.Insert(b.Steps, first, &step{place: p, After: state{Kind: directory}})
	}
	w.Before, _ = w.look()
	im.keep(place.in, w.place, &w.Before, false)
	if w.Before.Image != "" {
		w.Before.Digest, _ = w.digest() // Without one, its time tells the file from others.
	}
	b.Steps = append(b.Steps, &w.step)
}

// observeAfter gives a step the state that its file has come to.
func (k *Keeper) observeAfter(s *step, failed bool) {
	foreseen := s.After
	switch {
	case failed && (foreseen.Kind != unknown || s.Stored != nil):
		// A folder makes all of its changes or none.
		s.After = s.Before
		if s.Before.Kind == unknown {
			s.Before, s.After = state{}, state{}
		}
	case s.Stored != nil && foreseen.Kind == unknown:
		s.After, _, _ = k.readStored(*s.Stored, string(s.Name))
	case s.Stored == nil && foreseen.Kind != absent:
		s.After, _ = s.look()
		if s.After.Kind == regular && foreseen.Digest != "" {
			s.After.Size, s.After.Digest = foreseen.Size, foreseen.Digest
		} else if s.After.Kind == regular {
			s.After.Digest, _ = s.digest()
		}
	}
}
