package memory

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// watchedNotes and watchedFolders bound what a turn looks at.
	watchedNotes, watchedFolders = 24, 8
	// maxWatches is for how many scopes that is remembered.
	maxWatches = 1024
)

// A watch is what a scope's index was last made from. It lets a turn tell in microseconds that
// there is nothing to search, or that notes have changed. A folder's time shows that a note has
// come, gone or been replaced. An edit in place shows only for the notes that changed last, and
// is otherwise left to upkeep.
type watch struct {
	dir            string
	notes, folders []watched
	// noteCount leaves out a MEMORY.md that is all in the prompt.
	noteCount, pastCount int
	// somePast is one of the conversations.
	somePast turn.ConversationID
}

// A watched file is zero but for its name if it does not exist.
type watched struct {
	name           string
	size, modified int64
}

func look(dir, name string) watched {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		return watched{name: name}
	}
	return watched{name, info.Size(), info.ModTime().UnixNano()}
}

// newWatch must be called before the notes are read.
func newWatch(s Scope) *watch { return &watch{dir: s.Dir, folders: []watched{look(s.Dir, notesDir)}} }

// emptyWatch is that of a scope with no notes and no index.
func emptyWatch(s Scope) *watch { return &watch{dir: s.Dir, folders: []watched{{name: notesDir}}} }

func (w *watch) add(name string, info fs.FileInfo, promptBytes int) {
	if name != longTermNote || info.Size() > int64(promptBytes) {
		w.notes, w.noteCount = append(w.notes, watched{name, info.Size(), info.ModTime().UnixNano()}), w.noteCount+1
	}
}

func (w *watch) finish(pasts map[string]store.Past) *watch {
	slices.SortFunc(w.notes, func(a, b watched) int { return cmp.Compare(b.modified, a.modified) })
	for _, note := range w.notes {
		folder := path.Dir(note.name)
		if len(w.folders) < watchedFolders && folder != "." && !slices.ContainsFunc(w.folders, func(f watched) bool { return f.name == folder }) {
			w.folders = append(w.folders, look(w.dir, folder))
		}
	}
	w.notes, w.pastCount = slices.Clone(w.notes[:min(len(w.notes), watchedNotes)]), len(pasts)
	for _, past := range pasts {
		w.somePast = past.ID
	}
	return w
}

// changed reports whether the notes are seen to differ from the index.
func (w *watch) changed(promptBytes int) bool {
	differs := func(was watched) bool { return look(w.dir, was.name) != was }
	if slices.ContainsFunc(w.folders, differs) || slices.ContainsFunc(w.notes, differs) {
		return true
	}
	return w.noteCount == 0 && look(w.dir, longTermNote).size > int64(promptBytes)
}

// hasMoreThan reports whether the index has anything besides a conversation.
func (w *watch) hasMoreThan(id turn.ConversationID) bool {
	return w.noteCount > 0 || w.pastCount > 1 || w.pastCount == 1 && w.somePast != id
}

// watches has the watch of each scope that has been in use. A watch does not change once it is here.
type watches struct {
	mu      sync.Mutex
	byScope map[string]*watch
}

// get returns nil if there is none.
func (w *watches) get(s Scope) *watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byScope[s.name()]
}

func (w *watches) put(s Scope, seen *watch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byScope == nil || len(w.byScope) >= maxWatches {
		w.byScope = map[string]*watch{}
	}
	w.byScope[s.name()] = seen
}

func (w *watches) drop(s Scope) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byScope, s.name())
}
