package memory

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela-agent/chela/internal/memory/index"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Prune wipes deleted conversations from all of an agent's indexes. No search would
// return them, but an index that nobody searches again would keep their text.
func (m *Memory) Prune(ctx context.Context, agent string) (err error) {
	dir := filepath.Join(m.Dir, "index", agent)
	files, _ := os.ReadDir(dir) // absent until the first search
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".sqlite" {
			err = errors.Join(err, m.prune(ctx, agent, filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// DropSession removes the notes of a deleted session with their copies, and wipes its
// conversations from every index.
func (m *Memory) DropSession(ctx context.Context, key turn.SessionKey) error {
	s := m.SessionShelf(key)
	unlock, err := m.lock(ctx, m.indexPath(s))
	if err != nil {
		return err
	}
	err = errors.Join(os.RemoveAll(s.Dir), os.RemoveAll(filepath.Join(m.Dir, "copies", s.name())))
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		err = errors.Join(err, os.RemoveAll(m.indexPath(s)+suffix))
	}
	unlock()
	return errors.Join(err, m.Prune(ctx, s.Agent))
}

func (m *Memory) prune(ctx context.Context, agent, path string) error {
	unlock, err := m.lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	return index.With(path, func(x *index.Index) error {
		stamps, err := x.Stamps()
		pasts, pastsErr := m.pastsOf(Shelf{Agent: agent, Recalls: func(store.Past) bool { return true }})
		var gone []index.Change
		for path := range stamps {
			if _, exists := pasts[path]; !exists && strings.HasPrefix(path, conversationDir) {
				gone = append(gone, index.Change{Path: path})
			}
		}
		if err := errors.Join(err, pastsErr); err != nil || gone == nil {
			return err
		}
		return errors.Join(x.Apply(gone), x.Compact())
	})
}
