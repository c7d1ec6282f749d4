package memory

import (
	"context"
	"errors"
	"strings"

	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Prune wipes deleted conversations from all of an agent's indexes. No search would
// return them, but an index that nobody searches again would keep their text.
func (m *Memory) Prune(ctx context.Context, agent string) error {
	names, err := m.indexes().Recall(agent)
	for _, name := range names {
		err = errors.Join(err, m.prune(ctx, agent, name))
	}
	return err
}

// DropSession removes the notes of a deleted session with their copies, and wipes its
// conversations from every index.
func (m *Memory) DropSession(ctx context.Context, key turn.SessionKey) error {
	s := m.sessionScope(key)
	m.upkeep.cancel(s)
	return errors.Join(m.Checkouts.RemoveAll(s.Dir), m.Checkouts.RemoveAll(m.copiesDir(s)), m.removeIndex(ctx, s), m.Prune(ctx, s.Agent))
}

func (m *Memory) removeIndex(ctx context.Context, s Scope) error {
	unlock, err := m.lock(ctx, s.name())
	if err != nil {
		return err
	}
	defer unlock()
	m.watches.drop(s)
	return m.indexes().Remove(s.name())
}

func (m *Memory) prune(ctx context.Context, agent, name string) error {
	unlock, err := m.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	return m.indexes().With(name, func(x *index.Index) error {
		stamps, err := x.Stamps()
		pasts, pastsErr := m.pastsOf(Scope{Agent: agent, Recalls: func(store.Past) bool { return true }})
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
