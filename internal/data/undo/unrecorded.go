package undo

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// A command does not wait for the record of what it makes in folders that it has made itself, so a
// kill can lose the last of those entries. They are then found on disk.

// lostWithin is how long before its end a command may have made what a kill leaves unrecorded.
const lostWithin = 10 * time.Second

// noteMade keeps what [Journal.findUnrecorded] goes by.
func (j *Journal) noteMade(e *entry) {
	switch e.Op {
	case sandbox.OpRemove:
		delete(j.named, e.place)
	case sandbox.OpMove, sandbox.OpExchange:
		if e.Source != nil && e.Source.Kind == directory || e.State != nil && e.State.Kind == directory {
			// The supervisor, too, takes no folder for the command's own after this.
			clear(j.named)
		}
		delete(j.named, e.from())
		j.named[e.place] = false
	case sandbox.OpMake, sandbox.OpReplace, sandbox.OpLink:
		j.named[e.place] = e.Op == sandbox.OpMake
	}
}

// findUnrecorded records what has appeared in the command's own folders, shortly before a time.
func (j *Journal) findUnrecorded(end int64) {
	j.confirm()
	for _, p := range slices.SortedFunc(maps.Keys(j.named), place.compare) {
		if j.named[p] {
			j.findIn(p, end)
		}
	}
	j.confirm()
}

func (j *Journal) findIn(folder place, end int64) {
	var entries []fs.DirEntry
	// What is no folder, or is gone, has nothing in it.
	_ = place{folder.Root, folder.Name + "/x"}.in(func(dir *os.Root, _ string) (err error) {
		entries, err = fs.ReadDir(dir.FS(), ".")
		return err
	})
	for _, found := range entries {
		p := place{folder.Root, rawText(path.Join(string(folder.Name), found.Name()))}
		if _, known := j.named[p]; known {
			continue
		}
		if now, _ := j.look(p); now.changed > end || now.changed < end-lostWithin.Nanoseconds() {
			continue
		}
		e := &entry{Op: sandbox.OpMake, place: p, past: true}
		if found.Type().IsRegular() {
			e.Op = sandbox.OpReplace
		}
		j.record(e)
		if found.IsDir() {
			j.findIn(p, end)
		}
	}
}
