package undo

import (
	"cmp"
	"context"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The methods.
var (
	ListMethod = rpc.Method[ListParams, List]{Name: "changes.list", Scope: rpc.Read, AnyRole: true, Summary: "List what the caller's recent turns have changed"}
	DiffMethod = rpc.Method[DiffParams, []FileDiff]{Name: "changes.diff", Scope: rpc.Read, AnyPerson: true, Summary: "Show how a turn of the caller's changed files"}
	UndoMethod = rpc.Method[Choice, Report]{Name: "changes.undo", Scope: rpc.Write, AnyRole: true, Summary: "Take back what a turn of the caller's changed, or an undo"}
)

// ListParams are the parameters of [ListMethod].
type ListParams struct {
	Limit int `json:"limit,omitzero"`
}

// A List has the newest turn first.
type List struct {
	Turns []Turn `json:"turns"`
}

func (k *Keeper) serve(table rpc.Table) {
	ListMethod.Serve(table, func(_ context.Context, caller rpc.Caller, p ListParams) (List, error) {
		if !k.config.Enabled {
			return List{}, errOff
		} else if p.Limit < 0 {
			return List{}, turn.Notice("The limit must be 1 or more.")
		}
		turns, err := recent(k.env.DB.Reader, new(caller.Authority("")), cmp.Or(p.Limit, listedTurns))
		return List{turns}, err
	})
	DiffMethod.Serve(table, k.diff)
	UndoMethod.Serve(table, func(ctx context.Context, caller rpc.Caller, choice Choice) (Report, error) {
		if choice.ID != 0 && choice.Redo {
			return Report{}, turn.Notice("Give either the number of a change or redo.")
		}
		return k.TakeBack(ctx, caller.Authority(""), choice)
	})
}
