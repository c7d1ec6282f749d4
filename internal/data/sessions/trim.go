package sessions

import (
	"errors"
	"strings"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// keptRuns is how many conversations a job or a heartbeat keeps. They go in batches
// of as many again, which spares a write for each run.
const keptRuns = 10

// Recurs reports whether a session gets a new conversation for each run.
func Recurs(key turn.SessionKey) bool {
	rest := strings.TrimPrefix(string(key), "agent:"+key.Agent()+":")
	return rest == turn.HeartbeatSession || strings.HasPrefix(rest, turn.CronSession+":")
}

// Trim deletes the older conversations of a session that [Recurs].
func (k *Keeper) Trim(key turn.SessionKey) error {
	all, err := k.DB.Conversations(key)
	if err != nil || len(all) < 2*keptRuns {
		return err
	}
	var gone []store.Conversation
	err = k.DB.Update(func(tx *store.Tx) error {
		open, err := tx.OpenWork(key)
		for _, c := range all[:len(all)-keptRuns] {
			if len(open) == 0 || c.ID < open[0].Claim.Conversation {
				gone, err = append(gone, c), errors.Join(err, tx.ForgetRuns(c.ID), tx.DeleteConversation(c))
			}
		}
		return err
	})
	for _, c := range gone {
		if err == nil {
			err = k.Mirror.Remove(c)
		}
	}
	return err
}
