package backend

import (
	"errors"
	"slices"
	"sync"

	"github.com/chela-agent/chela/internal/turn"
)

// A Recorder is told what a turn does in a folder: its own, or a granted one.
type Recorder interface {
	// Changing surrounds changes, which apply makes. read has the files that were read
	// since the recorder was last told.
	Changing(t *turn.Turn, dir string, read []string, changes []Change, apply func() error) error
	// HasRead is told of the other files that were read, when the folder is closed.
	HasRead(t *turn.Turn, dir string, names []string) error
}

// Streamed reports whether the content is not in Data, and is known only once it is written.
func (c Change) Streamed() bool { return c.stream != nil }

// OnDisk reports whether the disk is the only place that has a name.
func (b Backend) OnDisk(name string) bool {
	inDatabase := b.Own != nil || b.Kind == State || b.Kind == Store
	return b.Checkouts == nil && (!inDatabase || onDisk(name))
}

// recorded is a turn's folder, whatever keeps it.
type recorded struct {
	Folder
	recorder Recorder
	turn     *turn.Turn
	dir      string

	mu   sync.Mutex
	read []string
}

func (r *recorded) noteRead(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.read = append(r.read, name)
}

func (r *recorded) takeRead() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	names := r.read
	r.read = nil
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *recorded) Read(name string) ([]byte, error) {
	data, err := r.Folder.Read(name)
	if err == nil {
		r.noteRead(name)
	}
	return data, err
}

func (r *recorded) Apply(changes ...Change) error {
	return r.recorder.Changing(r.turn, r.dir, r.takeRead(), changes, func() error { return r.Folder.Apply(changes...) })
}

func (r *recorded) Close() error {
	return errors.Join(r.recorder.HasRead(r.turn, r.dir, r.takeRead()), r.Folder.Close())
}

// Overlook takes back that a file was read, since none of its text goes to the model or into a file.
func Overlook(f Folder, name string) {
	if r, ok := f.(*recorded); ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		if last := len(r.read) - 1; last >= 0 && r.read[last] == name {
			r.read = r.read[:last]
		}
	}
}
