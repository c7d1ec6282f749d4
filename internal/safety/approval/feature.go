package approval

import (
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// New returns the desk that the config describes. owners returns the owners' direct chats.
func New(env *feature.Env, c Config, owners func(store.Reader) ([]chat.Address, error)) *Desk {
	return &Desk{DB: env.DB, Log: env.Log, Redact: env.Secrets.Redact, Owners: owners, Timeout: time.Duration(c.TimeoutMinutes) * time.Minute}
}

// Feature returns the ways in which a question ends: an answer, a new message, a stop and time.
func (d *Desk) Feature() feature.Feature {
	return feature.Feature{
		Commands:  Commands(),
		Receiving: d.readWord,
		Methods: func(table rpc.Table) {
			d.serve(table)
			GetMethod.Serve(table, d.get)
		},
		Listeners: []store.Listener{store.Enqueuing.On(denyOnNewMessage), store.Interrupting.On(denyOnStop), store.Finishing.On(showAfterRestore)},
		Run:       d.Expire,
	}
}

// denyOnNewMessage ends the questions of a session in which whoever could have answered, or
// had asked for the call, has moved on.
func denyOnNewMessage(tx *store.Tx, req *turn.Request) error {
	if req.Origin != turn.FromUser || req.Work != nil || req.OwnTurn {
		return nil
	}
	return denyPending(tx, req.Session, req.User(), "a new message came instead of an answer", func(a store.Approval) bool {
		return req.Role == turn.Owner || a.User == req.User()
	})
}

func denyOnStop(tx *store.Tx, stop store.Interruption) error {
	return denyPending(tx, stop.Session, stop.Who, "the turn was stopped", func(a store.Approval) bool {
		return stop.Only == "" || a.Run == stop.Only
	})
}
