package undo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/store"
)

const (
	journalName, lockName = "journal", "lock"
	// maxSteps bounds the memory that one command takes.
	maxSteps = 250_000
	// maxUnwritten is how many bytes of lines that can wait are written together.
	maxUnwritten = 16 << 10
)

// A Journal records the changes of one command or one undo. Each is on disk before it is made,
// so that a kill loses none. It is not safe for concurrent use.
type Journal struct {
	*replay
	keeper *Keeper
	by     actor
	images *images
	// roots are the folders in which it sees changes. Those in home cannot be undone.
	roots []string
	home  string
	// undoing says that the changes are those of an undo.
	undoing bool

	// file is nil until the first change, and lock tells other processes that it is in use.
	file *os.File
	lock *flock.Flock
	// unwritten has the lines from before that, and failure the first fault since.
	unwritten []byte
	failure   error
	changing  bool

	// pending is the last change, which may yet turn out to have failed.
	pending *entry
	// events have yet to be delivered, and follow as many that were.
	events    []Event
	delivered int
	// held are the files that were open for writing when events were last delivered.
	held []place

	noted           map[string]bool
	newRepositories map[place]bool
	// named has the places where the command has put something, and whether that may be a folder.
	named map[place]bool
	// near is set for a command. It is closed whenever a folder may have moved.
	near *lastFolder
}

func (k *Keeper) newJournal(id string, by actor) (*Journal, error) {
	im, err := k.newImages(id, by.Turn)
	return &Journal{
		replay: newReplay(id, by), keeper: k, by: by, images: im, undoing: by.Turn.Depth > 0,
		noted: map[string]bool{}, newRepositories: map[place]bool{}, named: map[place]bool{},
	}, err
}

// record notes a change that is about to be made.
func (j *Journal) record(e *entry) {
	j.confirm()
	e.Undoable = j.keeper.config.Enabled && string(e.Root) != j.home && !j.concernsGit(e)
	if e.Undoable && len(j.Steps) >= maxSteps && !j.undoing {
		j.lasting(fmt.Sprintf("changed more files after the first %d of one command", maxSteps))
		e.Undoable = false
	}
	if j.file == nil && j.failure == nil || e.Undoable && !j.changing {
		j.changing = e.Undoable
		j.fail(j.open())
	}
	if e.Undoable {
		j.capture(e)
	}
	j.write(e)
	j.pending = e
}

// in is [place.in]. A command's journal keeps folders open from one change to the next.
func (j *Journal) in(p place, f func(dir *os.Root, base string) error) error {
	if j.near == nil {
		return p.in(f)
	}
	return j.near.in(p, f)
}

func (j *Journal) look(p place) (state, error) { return p.lookBy(j.in) }

// capture gives an entry the states that the steps so far do not have.
func (j *Journal) capture(e *entry) {
	// What cannot be looked at has an unknown state, and is named as not restored.
	look := func(p place) *state {
		s, _ := j.look(p)
		return &s
	}
	if e.past {
		// Nothing was there before the command, which only the first change needs told.
		if e.Op != sandbox.OpRemove && e.Op != sandbox.OpAttributes {
			e.State = j.newStep(e.place, &state{}, e.Op)
		}
		return
	}
	switch e.Op {
	case sandbox.OpExchange:
		e.State, e.Source = look(e.place), look(e.from())
		return
	case sandbox.OpMove:
		e.Source = look(e.from())
	case sandbox.OpLink:
		e.Source = j.newStep(e.from(), look(e.from()), sandbox.OpWrite)
	}
	e.State = j.newStep(e.place, look(e.place), e.Op)
}

// newStep returns a place's state with its content kept, or nil if the last step there will do.
func (j *Journal) newStep(p place, now *state, op sandbox.FileOp) *state {
	if t := j.tracks[p]; t != nil && (j.unsettled[p] || t.step.After.same(*now)) {
		// A folder comes and goes in a step of its own, in order with what is in it.
		if op == sandbox.OpAttributes || !t.step.Attributes && now.Kind == regular {
			return nil
		}
	}
	if op != sandbox.OpAttributes {
		j.images.keep(j.in, p, now, op == sandbox.OpRemove || op == sandbox.OpMove || op == opCopy)
	}
	return now
}

// confirm takes the last change as made.
func (j *Journal) confirm() {
	if j.pending != nil {
		j.take(j.pending)
		j.pending = nil
	}
}

// cancel takes the last change as not made.
func (j *Journal) cancel() {
	if j.pending == nil {
		return
	}
	j.write(&entry{Op: sandbox.OpFailed})
	for _, s := range []*state{j.pending.State, j.pending.Source} {
		if s != nil {
			j.images.drop(s)
		}
	}
	j.pending = nil
}

// add writes an entry that is no change, and takes it in.
func (j *Journal) add(e *entry) {
	j.confirm()
	j.write(e)
	j.take(e)
}

func (j *Journal) lasting(words string) {
	if !j.noted[words] {
		j.noted[words] = true
		j.add(&entry{Op: opLasting, Text: words})
	}
}

var eventOps = map[sandbox.FileOp]Op{
	sandbox.OpRead: Read, sandbox.OpWrite: Written, opHeld: Written, sandbox.OpReplace: Replaced,
	sandbox.OpRemove: Removed, sandbox.OpMove: Moved, sandbox.OpLink: Linked,
}

// take adds an entry to the steps and to the events.
func (j *Journal) take(e *entry) {
	j.apply(e)
	if e.Op == opSettle {
		return
	}
	j.noteMade(e)
	file, from := e.path(), ""
	if e.From != "" {
		from = e.from().path()
	}
	if e.State != nil && e.State.Image != "" {
		j.events = append(j.events, Event{Copied, j.keeper.copyOf(j.id, e.State.Image), file})
	}
	if e.Source != nil && e.Source.Image != "" {
		j.events = append(j.events, Event{Copied, j.keeper.copyOf(j.id, e.Source.Image), from})
	}
	switch op, told := eventOps[e.Op]; {
	case told:
		j.events = append(j.events, Event{op, file, from})
	case e.Op == opCopy || e.Op == opOverwrite:
		j.events = append(j.events, Event{Copied, file, string(e.From)})
	case e.Op == sandbox.OpExchange:
		aside := e.path() + swapSuffix
		j.events = append(j.events, Event{Moved, aside, file}, Event{Moved, file, from}, Event{Moved, from, aside})
	}
}

// open makes the journal's file if need be, and has its row say how it stands.
func (j *Journal) open() (err error) {
	if err := j.keeper.env.DB.UpdateUnsynced(j.row(j.delivered).Put); err != nil || j.file != nil {
		return err
	}
	if err := os.MkdirAll(j.images.dir, 0o700); err != nil {
		return err
	}
	j.lock = flock.New(filepath.Join(j.images.dir, lockName))
	if err := j.lock.Lock(); err != nil {
		return err
	}
	j.file, err = os.OpenFile(filepath.Join(j.images.dir, journalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

func (j *Journal) row(delivered int) store.UndoJournal[actor] {
	return store.UndoJournal[actor]{ID: j.id, Actor: j.by, Delivered: delivered, Changing: j.changing}
}

// write goes on in memory alone after a fault, so that a full disk can still be cleared.
func (j *Journal) write(e *entry) {
	if j.failure != nil {
		return
	}
	line, err := codec.Marshal(e)
	j.unwritten = append(append(j.unwritten, line...), '\n')
	j.fail(err)
	// After a kill, the disk tells what these two would have.
	if canWait := e.past || e.Op == opSettle; !canWait || len(j.unwritten) > maxUnwritten {
		j.flush()
	}
}

func (j *Journal) flush() {
	if j.failure == nil && j.file != nil && len(j.unwritten) > 0 {
		_, err := j.file.Write(j.unwritten)
		j.unwritten = j.unwritten[:0]
		j.fail(err)
	}
}

func (j *Journal) fail(err error) {
	if err != nil && j.failure == nil {
		j.keeper.env.Log.Error("cannot write the journal for undo, so these changes would not outlast a kill", "error", err)
	}
	j.failure = cmp.Or(j.failure, err)
}

// settleAll notes the state of each changed place. While a command runs, that leaves out the
// files which may change without a further event.
func (j *Journal) settleAll(running bool) {
	j.confirm()
	defer j.flush()
	j.leaveFolders()
	defer j.leaveFolders()
	for _, p := range slices.SortedFunc(maps.Keys(j.unsettled), place.compare) {
		if !running || !j.tracks[p].linked && !slices.Contains(j.held, p) {
			now, _ := j.look(p) // An unknown state keeps the file from being overwritten.
			j.add(&entry{Op: opSettle, place: p, State: &now})
		}
	}
}

func (j *Journal) leaveFolders() {
	if j.near != nil {
		j.near.close()
	}
}

// deliver passes on the events so far. If that fails, they go with the next ones.
func (j *Journal) deliver() {
	if len(j.events) > 0 && j.keeper.Observer != nil {
		err := j.keeper.env.DB.Update(func(tx *store.Tx) error {
			return errors.Join(j.keeper.tell(tx, j.by.running, j.events), j.row(j.delivered+len(j.events)).Put(tx))
		})
		if err != nil {
			j.keeper.env.Log.Error("cannot record which files a command has used", "error", err)
			return
		}
	}
	j.delivered, j.events = j.delivered+len(j.events), nil
}

// Close makes a batch of the journal. cutShort says that its command did not end by itself.
// If it fails, the journal is left for the next start. A nil journal has nothing to close.
func (j *Journal) Close(cutShort bool) error {
	if j == nil {
		return nil
	}
	j.announceHeld()
	j.settleAll(false)
	return j.finish(cutShort)
}

func (j *Journal) finish(cutShort bool) error {
	defer j.release()
	if !j.undoing {
		j.leaveGitAlone(cutShort)
	}
	j.dropIdle(j.images)
	update := j.keeper.env.DB.Update
	if j.file == nil && j.lock == nil && j.failure == nil && len(j.Steps) == 0 {
		if len(j.events) == 0 || j.keeper.Observer == nil {
			return nil
		}
		update = j.keeper.env.DB.UpdateUnsynced // It has only read.
	}
	return update(func(tx *store.Tx) error {
		if _, err := tx.EndUndoJournal(j.id); err != nil {
			return err
		}
		if err := j.keeper.tell(tx, j.by.running, j.events); err != nil {
			return err
		}
		tx.AfterCommit(func() {
			// What stays goes with the batch's folder.
			_, _ = os.Remove(filepath.Join(j.images.dir, journalName)), os.Remove(filepath.Join(j.images.dir, lockName))
		})
		return j.keeper.save(tx, j.by.Turn, &j.batch, nil)
	})
}

func (j *Journal) release() {
	j.leaveFolders()
	if j.file != nil {
		_ = j.file.Close() // Each write has reported its own fault.
	}
	if j.lock != nil {
		_ = j.lock.Close()
	}
}
