package memory

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/turn"
)

// DropCopies removes the copies of a person's notes, and of a session's, that were made from a
// time on, and returns how many. The notes themselves stay.
func (m *Memory) DropCopies(key turn.SessionKey, user string, owner bool, since time.Time) (dropped int, err error) {
	scopes := []Scope{m.sessionScope(key)}
	if !key.IsGroup() {
		scopes = append(scopes, Scope{Agent: key.Agent(), Tier: UserTier, Holder: user}, Scope{Agent: key.Agent(), Tier: AgentTier, Holder: user})
	}
	if owner && !key.IsGroup() {
		scopes = append(scopes, Scope{Agent: key.Agent(), Tier: AgentTier, Holder: string(turn.Owner)})
	}
	for _, s := range scopes {
		top := m.copiesDir(s)
		err = errors.Join(err, m.Checkouts.Sync(top))
		names, _ := fs.Glob(os.DirFS(top), "*/*_*.md") // The pattern is well-formed.
		for _, name := range names {
			_, stamp, _ := strings.Cut(strings.TrimSuffix(path.Base(name), ".md"), "_")
			if made, badName := time.ParseInLocation("2006-01-02T150405", stamp, m.Zone); badName == nil && made.Before(since.Truncate(time.Second)) {
				continue
			}
			dropped++
			if m.Checkouts == nil {
				err = errors.Join(err, os.Remove(filepath.Join(top, name)))
			} else {
				err = errors.Join(err, m.Checkouts.Commit(backend.Edit{Dir: top, Change: backend.Change{Name: name, Remove: true}}))
			}
		}
	}
	return dropped, err
}
