package activity

import (
	"errors"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and the result of [ShownMethod].
type (
	// Showing names the run whose text a client is about to show.
	Showing struct {
		Run turn.RunID `json:"runId"`
	}
	// Shown says whether its reader has been shown that text already.
	Shown struct {
		Already bool `json:"already"`
	}
)

// ShownMethod keeps a reminder that reached no chat from being repeated at its reader's next contact.
var ShownMethod = rpc.Method[Showing, Shown]{Name: "activity.shown", Summary: "Record that this client shows the text of a job's run that reached no chat"}

func markShown(tx *store.Tx, _ rpc.Caller, p Showing) (Shown, error) {
	run, err := tx.JobRun(p.Run)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return Shown{}, nil
	case err != nil || run.Delivery != "failed":
		return Shown{Already: run.Delivery == "shown"}, err
	}
	return Shown{}, tx.MarkShown(p.Run, "client")
}
