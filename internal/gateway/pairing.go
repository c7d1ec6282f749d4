package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/suggest"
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
	PairingList    = rpc.Method[PairingFilter, []store.Pairing]{Name: "pairing.list"}
	PairingApprove = rpc.Method[PairingParams, store.Pairing]{Name: "pairing.approve"}
	PairingRevoke  = rpc.Method[PairingParams, store.Pairing]{Name: "pairing.revoke"}
)

// ServePairing adds the pairing methods. roles are those that can be given.
func ServePairing(table rpc.Table, db *store.DB, roles []string) {
	PairingList.Serve(table, func(_ context.Context, _ rpc.Caller, p PairingFilter) ([]store.Pairing, error) {
		return channel.Pairings(db.Reader, p.Channel)
	})
	PairingApprove.Serve(table, func(_ context.Context, _ rpc.Caller, p PairingParams) (found store.Pairing, err error) {
		role := cmp.Or(p.Role, turn.Member)
		if !slices.Contains(roles, string(role)) {
			return found, turn.Notice(fmt.Sprintf("There is no role %q; %s", role, suggest.Choice(string(role), roles)))
		}
		err = db.Update(func(tx *store.Tx) error {
			if found, err = channel.FindPairing(tx.Reader, p.Channel, p.Code); err != nil {
				return err
			}
			found.Role = role
			return channel.Approve(tx, found, role)
		})
		return found, err
	})
	PairingRevoke.Serve(table, func(_ context.Context, _ rpc.Caller, p PairingParams) (found store.Pairing, err error) {
		err = db.Update(func(tx *store.Tx) error {
			if found, err = channel.FindPairing(tx.Reader, p.Channel, p.Code); err != nil {
				return err
			}
			return tx.DeletePairing(found)
		})
		return found, err
	})
}
