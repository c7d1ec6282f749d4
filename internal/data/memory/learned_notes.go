package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
)

// learnedNote names the note of what was learned from a conversation on a day. In a note of their
// own, those facts take on no other's origin, keep no other change from being undone, and can go
// with their conversation.
func learnedNote(day string, c store.Conversation) string {
	return fmt.Sprintf("%s/%s-learned-%.8s.md", notesDir, day, c.UUID)
}

func (b *batch) learnedNote(said time.Time) (string, error) {
	c, err := b.DB.Conversation(b.speaker.Conversation)
	return learnedNote(said.In(b.zoneOf(b.turn)).Format(time.DateOnly), c), err
}

// DropLearned removes the notes of what was learned from a deleted conversation, which nobody had
// asked to have kept, and returns how many. speakers are the users who may have such notes.
func (m *Memory) DropLearned(ctx context.Context, env *feature.Env, c store.Conversation, speakers []string) (dropped int, err error) {
	scopes := []Scope{m.sessionScope(c.Session)}
	if agent, exists := env.Agent(c.Session.Agent()); exists {
		scopes = append(scopes, Scope{Dir: agent.Workspace})
	}
	for _, user := range speakers {
		scopes = append(scopes, Scope{Dir: workspace.PersonalDir(env.Home, c.Session.Agent(), user)})
	}
	for _, s := range scopes {
		err = errors.Join(err, m.Checkouts.Sync(s.Dir))
		names, _ := fs.Glob(os.DirFS(s.Dir), learnedNote("*", c)) // The pattern is well-formed.
		for _, name := range names {
			dropped++
			if m.Checkouts == nil {
				err = errors.Join(err, os.Remove(filepath.Join(s.Dir, name)))
			} else {
				err = errors.Join(err, m.Checkouts.Commit(backend.Edit{Dir: s.Dir, Change: backend.Change{Name: name, Remove: true}}))
			}
		}
	}
	if dropped == 0 {
		return 0, err
	}
	indexes, indexErr := m.indexes().Recall(c.Session.Agent())
	for _, name := range indexes {
		err = errors.Join(err, m.wipe(ctx, name, learnedNote("*", c)))
	}
	return dropped, errors.Join(err, indexErr)
}

// wipe removes from an index the notes whose names fit a pattern.
func (m *Memory) wipe(ctx context.Context, name, pattern string) error {
	unlock, err := m.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	return m.indexes().With(name, func(x *index.Index) error {
		stamps, err := x.Stamps()
		var gone []index.Change
		for note := range stamps {
			if fits, _ := path.Match(pattern, note); fits {
				gone = append(gone, index.Change{Path: note})
			}
		}
		if err != nil || gone == nil {
			return err
		}
		return errors.Join(x.Apply(gone), x.Compact())
	})
}
