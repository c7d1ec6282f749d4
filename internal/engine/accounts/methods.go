package accounts

import (
	"cmp"
	"context"
	"errors"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// PairingFilter is the parameters of [PairingList].
type PairingFilter struct {
	Channel string `json:"channel,omitzero"`
}

// PairingParams name one pairing.
type PairingParams struct {
	Channel string `json:"channel,omitzero"`
	// Code is the pairing code, or the id of a sender who is already paired.
	Code string    `json:"code"`
	Role turn.Role `json:"role,omitzero"`
}

// The methods that let senders in.
var (
	PairingList    = rpc.Method[PairingFilter, []store.Pairing]{Name: "pairing.list", Scope: rpc.Pairing, Summary: "List paired and waiting senders"}
	PairingApprove = rpc.Method[PairingParams, store.Pairing]{Name: "pairing.approve", Summary: "Let a sender in"}
	PairingRevoke  = rpc.Method[PairingParams, store.Pairing]{Name: "pairing.revoke", Scope: rpc.Pairing, Summary: "Shut a sender out"}
)

func (r *Runner) servePairing(table rpc.Table) {
	db, roles := r.env.DB, r.Policy.Roles
	PairingList.Serve(table, func(_ context.Context, _ rpc.Caller, p PairingFilter) ([]store.Pairing, error) {
		return channel.Pairings(db.Reader, p.Channel)
	})
	PairingApprove.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p PairingParams) (store.Pairing, error) {
		found, err := channel.FindPairing(tx.Reader, p.Channel, p.Code)
		found.Role = cmp.Or(p.Role, turn.Member)
		if err = cmp.Or(err, roles.Check(found.Role)); err != nil {
			return found, err
		}
		return found, errors.Join(channel.Approve(tx, found, caller.User()), tx.ReviewAccess(caller.User()))
	}))
	PairingRevoke.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p PairingParams) (store.Pairing, error) {
		found, err := channel.FindPairing(tx.Reader, p.Channel, p.Code)
		if err != nil {
			return found, err
		}
		return found, errors.Join(channel.Revoke(tx, found, caller.User()), tx.ReviewAccess(caller.User()))
	}))
}
