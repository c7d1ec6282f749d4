package undo

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/turn"
)

// Watch has a command's changes recorded in a journal, which the caller closes when the command
// has ended. That is nil if there is nothing to record. Of a command that runs at a level where
// its changes cannot be seen, undo will say so by its text.
func (k *Keeper) Watch(t *turn.Turn, c *sandbox.Command, level sandbox.Level, text string) (*Journal, error) {
	if k == nil || !k.config.Enabled && k.Observer == nil {
		return nil, nil
	}
	if c.Unconfined || !level.Observed() {
		where := "on a system where its changes cannot be recorded"
		if c.Unconfined {
			where = "outside the sandbox"
		}
		return nil, k.Lasting(t, "ran “"+textfile.Excerpt(k.env.Secrets.Redact(text), 60)+"” "+where)
	}
	by, err := k.actorOf(t)
	if err != nil {
		return nil, err
	}
	j, err := k.newJournal(newID(), by)
	if err != nil {
		return nil, err
	}
	j.near = &lastFolder{}
	j.setRoots(slices.Concat(c.Read, c.Write, []string{c.Workspace, c.Home}))
	if c.Home != "" {
		j.home = paths.Resolve(c.Home)
	}
	// Reads are slower when observed, and tell nothing new of a turn that has read outside text.
	c.Observe, c.ObserveReads = j.observe, k.Observer != nil && !t.Outside.Seen()
	return j, nil
}

// setRoots takes what a command is given. For a single file outside the folders, the root is its own folder.
func (j *Journal) setRoots(given []string) {
	var files []string
	for _, path := range given {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			j.roots = append(j.roots, paths.Resolve(path))
		} else if err == nil {
			files = append(files, paths.Resolve(path))
		}
	}
	for _, file := range files {
		if j.locate(file).Root == "" {
			j.roots = append(j.roots, filepath.Dir(file))
		}
	}
}

// locate returns a path as a name in the deepest root that has it.
func (j *Journal) locate(path string) (p place) {
	for _, root := range j.roots {
		if len(root) > len(p.Root) && sandbox.Within(path, root) {
			name, _ := nameIn(root, path)
			p = place{rawText(root), rawText(name)}
		}
	}
	return p
}

func (j *Journal) observe(event sandbox.FileEvent) {
	if event.Op == sandbox.OpFailed {
		j.cancel()
		return
	}
	j.confirm()
	if event.Op == sandbox.OpQuiet {
		j.quiet(event.Open)
		return
	}
	if event.Op == sandbox.OpLost {
		j.findUnrecorded(time.Now().UnixNano())
		return
	}
	if event.Op == sandbox.OpMove || event.Op == sandbox.OpExchange {
		defer j.leaveFolders()
	}
	j.announceHeld()
	e := &entry{Op: event.Op, place: j.locate(event.Path), past: event.Past}
	if event.From != "" {
		from, _ := nameIn(string(e.Root), event.From)
		e.From = rawText(from)
	}
	switch {
	case e.Name == "" || e.Name == e.From:
	case e.Op == sandbox.OpRead:
		j.add(e)
	default:
		j.record(e)
	}
}

// announceHeld tells again of the files that the command holds open, since all that it has
// learnt meanwhile may go into them.
func (j *Journal) announceHeld() {
	for _, p := range j.held {
		j.add(&entry{Op: opHeld, place: p})
	}
	j.held = nil
}

// quiet notes how the command has left its files so far. A person who edits one from now on
// is thus not taken for the command, however long that goes on.
func (j *Journal) quiet(open []string) {
	j.announceHeld()
	for _, path := range open {
		if p := j.locate(path); p.Name != "" {
			j.held = append(j.held, p)
		}
	}
	j.settleAll(true)
	j.deliver()
	if j.file != nil {
		// After a kill, the journal's own time of change tells how long the command lived.
		_ = os.Chtimes(j.file.Name(), time.Now(), time.Time{})
	}
}
