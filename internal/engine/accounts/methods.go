package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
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

// LogoutParams name an account.
type LogoutParams struct {
	Channel string `json:"channel"`
	Account string `json:"accountId,omitzero"`
}

// LoggedOut says whether the account's keys were here and are gone, and whether its service has been told.
type LoggedOut struct {
	LogoutParams
	Cleared   bool `json:"cleared"`
	LoggedOut bool `json:"loggedOut"`
}

// LogoutMethod is as OpenClaw's.
var LogoutMethod = rpc.Method[LogoutParams, LoggedOut]{Name: "channels.logout", Summary: "Unlink an account that is a phone's linked device, and delete its keys"}

func (r *Runner) serve(table rpc.Table) {
	r.servePairing(table)
	LogoutMethod.Serve(table, r.logout)
}

func (r *Runner) logout(ctx context.Context, _ rpc.Caller, p LogoutParams) (done LoggedOut, err error) {
	done.Channel, done.Account = p.Channel, cmp.Or(p.Account, chat.DefaultAccount)
	account := r.Intake.Account(chat.Address{Channel: done.Channel, Account: done.Account})
	if account == nil {
		return done, turn.Notice(fmt.Sprintf("No account %s:%s is on. `chela channels list` shows them.", done.Channel, done.Account))
	}
	linker, ok := chat.As[channel.Linker](account.Channel)
	if !ok {
		return done, turn.Notice(fmt.Sprintf("%s is no linked device. `chela channels remove` takes it out of the config.", p.Channel))
	}
	done.Cleared = linker.Linked()
	done.LoggedOut, err = linker.Unlink(ctx)
	return done, err
}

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
