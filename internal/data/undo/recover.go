package undo

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/store"
)

var errRecovering = errors.New("the journal is being recovered")

// recoverJournals makes batches of the journals whose process has died.
func (k *Keeper) recoverJournals() error {
	rows, err := store.UndoJournals[actor](k.env.DB.Reader)
	for _, row := range rows {
		err = errors.Join(err, k.recoverJournal(row.ID))
	}
	return err
}

func (k *Keeper) recoverJournal(id string) error {
	path := filepath.Join(k.dir(id), journalName)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // It is on another node's disk, or about to be made.
	} else if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(k.dir(id), lockName))
	defer func() { _ = lock.Close() }()
	if free, err := lock.TryLock(); !free {
		return err
	}
	// Only now is it certain that nobody else finishes the journal.
	rows, err := store.UndoJournals[actor](k.env.DB.Reader)
	i := slices.IndexFunc(rows, func(row store.UndoJournal[actor]) bool { return row.ID == id })
	if i < 0 {
		return err
	}
	j, err := k.newJournal(id, rows[i].Actor)
	if err != nil {
		return err
	}
	j.lock = lock
	if err := j.read(path); err != nil {
		return err
	}
	j.events = j.events[min(rows[i].Delivered, len(j.events)):]
	deadline := stateOf(info).changed + k.lastWrites.Nanoseconds()
	// From here on the journal is kept in memory, so that another kill finds it as this one has left it.
	j.failure, j.changing = errRecovering, true
	j.findUnrecorded(deadline)
	for p := range j.unsettled {
		now, _ := p.look()
		if now.Kind != directory && now.changed > deadline {
			now = state{Kind: unknown} // Somebody has changed it since the kill.
		}
		j.settle(p, now)
	}
	return j.finish(true)
}

// read takes in a journal's entries. A last line that is cut off tells of no change that was made.
func (j *Journal) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		e := &entry{}
		if codec.Unmarshal(lines.Bytes(), e) != nil {
			break
		}
		if e.Op == sandbox.OpFailed {
			j.pending = nil
			continue
		}
		j.confirm()
		j.pending = e
	}
	if j.pending != nil && !j.tookPlace(j.pending) {
		j.cancel()
	}
	j.confirm()
	return lines.Err()
}

// tookPlace tells from the disk whether the kill came before or after a journal's last change.
func (j *Journal) tookPlace(e *entry) bool {
	now, _ := e.look()
	switch e.Op {
	case sandbox.OpRemove:
		// Another file may have been put there since.
		return now.Kind == absent || e.State != nil && !now.same(*e.State)
	case sandbox.OpMove:
		source, _ := e.from().look()
		return source.Kind == absent || e.Source != nil && !source.same(*e.Source)
	case sandbox.OpExchange, sandbox.OpReplace, opCopy:
		return e.State == nil || !now.same(*e.State)
	}
	return true
}
