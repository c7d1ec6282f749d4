package shell

import (
	"errors"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// storedGrants changes the grants of a turn's conversation.
type storedGrants struct{ *feature.Env }

func (g storedGrants) keep(t *turn.Turn, need tool.Need) {
	if err := g.DB.Update(func(tx *store.Tx) error { return tx.Keep(t.Agent(), t.Claim.Conversation, need) }); err != nil {
		g.Log.Error("cannot keep a grant, so it will be asked for", "error", err)
	}
}

func (g storedGrants) spend(t *turn.Turn, grant string) bool {
	err := g.DB.Update(func(tx *store.Tx) error {
		_, err := tx.SpendGrant(t.Agent(), t.Claim.Conversation, grant)
		return err
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		g.Log.Error("cannot spend a grant, so it counts as not given", "error", err)
	}
	return err == nil
}
