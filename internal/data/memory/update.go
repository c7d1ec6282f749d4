package memory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/memory/index"
)

// chunksPerCommit bounds the memory that indexing takes, and the work that a stop loses.
const chunksPerCommit = 2000

// cutVersion rises with every change to how documents are cut into chunks.
const cutVersion = 2

// An update brings an index in line with the notes and conversations.
type update struct {
	*open
	settings string
	// unseen holds the stamps of the indexed documents that have not turned up yet.
	unseen  map[string]string
	changes []index.Change
	chunks  int
	// compact is set by a bulk of new chunks, and by a deleted conversation.
	compact bool
	watch   *watch
}

func (o *open) update(ctx context.Context, s Scope) (err error) {
	u := &update{open: o, settings: fmt.Sprintf("%d/%d/%d", o.ChunkTokens, o.ChunkOverlap, cutVersion)}
	if u.unseen, err = o.index.Stamps(); err != nil {
		return err
	}
	u.watch = newWatch(s)
	if o.Notes {
		err = u.notes(ctx, s)
	}
	if o.Conversations && err == nil {
		err = u.conversations(ctx, s)
	}
	if err != nil {
		return err
	}
	for path := range u.unseen {
		u.changes = append(u.changes, index.Change{Path: path})
		u.compact = u.compact || strings.HasPrefix(path, conversationDir)
	}
	if embedder := o.embedder(); embedder != nil { // vectors outlast a start without the key
		err = o.index.UseSpace(o.Secrets.Redact(embedder.Space()))
	}
	if err = errors.Join(err, o.index.Apply(u.changes)); err != nil {
		return err
	}
	o.watches.put(s, u.watch.finish(o.pasts))
	if !u.compact {
		return nil
	}
	return o.index.Compact()
}

func (u *update) add(ctx context.Context, change index.Change) error {
	u.changes = append(u.changes, change)
	u.chunks += len(change.Chunks)
	if u.chunks < chunksPerCommit {
		return nil
	}
	err := u.index.Apply(u.changes)
	u.changes, u.chunks, u.compact = nil, 0, true
	return errors.Join(err, context.Cause(ctx))
}

// stamp begins with the settings, so that changing them cuts every document anew.
func (u *update) stamp(state int64) string { return u.settings + " " + strconv.FormatInt(state, 10) }

// Nodes stamp a note by its content, since each has a file with another time. A digest
// spares reading that file again.
type digest struct{ file, content string }

// A failure spares converting a document again at each search, while it is as it was.
type failure struct {
	stamp string
	err   error
}

func (u *update) notes(ctx context.Context, s Scope) error {
	root, err := u.openNotes(s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	for path, info := range filesIn(root, func(name string) bool { return isNote(name) || isDocument(name) }, u.leaveOut) {
		u.watch.add(path, info, u.promptBytes)
		file := textfile.NewStamp(info)
		stamp := u.stamp(file.Modified) + " " + strconv.FormatInt(file.Size, 10)
		// Another edit could still get the same time, so a fresh note is looked at again.
		fresh := file.Fresh()
		known, seen := stamp, digest{file: stamp}
		if last, ok := u.digests.Load(filepath.Join(s.Dir, path)); ok && last.(digest).file == stamp {
			known = last.(digest).content
		}
		if known == u.unseen[path] {
			delete(u.unseen, path)
			continue
		}
		if fresh {
			stamp += " fresh"
		}
		if failed, ok := u.unreadable.Load(filepath.Join(s.Dir, path)); ok && failed.(failure).stamp == stamp {
			u.leaveOut(path, failed.(failure).err)
			continue
		}
		text, err := u.readAny(ctx, root, path)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			if isDocument(path) {
				u.unreadable.Store(filepath.Join(s.Dir, path), failure{stamp, err})
			}
			u.leaveOut(path, err)
			continue
		}
		if u.DB.Side() != nil {
			stamp = fmt.Sprintf("%s %x", u.settings, sha256.Sum256([]byte(text)))
			seen.content = stamp
			if !fresh {
				u.digests.Store(filepath.Join(s.Dir, path), seen)
			}
		}
		indexed := u.unseen[path]
		delete(u.unseen, path)
		if stamp == indexed && u.DB.Side() != nil {
			continue
		}
		if err := u.add(ctx, index.Change{Path: path, Stamp: stamp, Chunks: u.cut("", text, index.OnDay(dayOf(path)))}); err != nil {
			return err
		}
	}
	return nil
}

func (u *update) leaveOut(path string, err error) {
	u.problems = append(u.problems, fmt.Sprintf("%s is left out of memory: %v", path, err))
}
