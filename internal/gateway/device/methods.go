package device

import (
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Operator is the role of every client but a node.
const Operator = "operator"

// The parameters and results of the device methods.
type (
	// PendingDevice is a request to be paired. Its id is the code that the device shows.
	PendingDevice struct {
		Code string `json:"requestId"`
		store.DeviceProfile
		Role  string `json:"role"`
		Asked int64  `json:"ts"`
		// Offers says in words what a node would do.
		Offers string `json:"offers,omitzero"`
	}
	// PairedDevice is a device that the owner has approved.
	PairedDevice struct {
		store.DeviceProfile
		Role     string `json:"role"`
		Approved int64  `json:"approvedAtMs"`
		LastSeen int64  `json:"lastSeenAtMs,omitzero"`
		Revoked  bool   `json:"revoked"`
		Offers   string `json:"offers,omitzero"`
	}
	// List is the result of [ListMethod].
	List struct {
		Pending []PendingDevice `json:"pending"`
		Paired  []PairedDevice  `json:"paired"`
	}
	// Decision names a request. Scopes, if given, narrow what an approval grants.
	Decision struct {
		Code   string   `json:"requestId"`
		Scopes []string `json:"scopes,omitempty"`
	}
	// Ref names a paired device by the start of its id. Scopes, if given, narrow
	// those of a rotated token.
	Ref struct {
		ID     string   `json:"deviceId"`
		Role   string   `json:"role,omitzero"`
		Scopes []string `json:"scopes,omitempty"`
	}
	// Answer is how a request was answered.
	Answer struct {
		Code   string              `json:"requestId"`
		ID     string              `json:"deviceId"`
		Device store.DeviceProfile `json:"device"`
	}
	// Change is what became of a paired device.
	Change struct {
		ID      string   `json:"deviceId"`
		Role    string   `json:"role"`
		Token   string   `json:"token,omitzero"`
		Scopes  []string `json:"scopes,omitempty"`
		Rotated int64    `json:"rotatedAtMs,omitzero"`
		Revoked int64    `json:"revokedAtMs,omitzero"`
	}
)

// The device methods. Nobody hands out or takes away a scope that they lack.
var (
	ListMethod    = rpc.Method[rpc.None, List]{Name: "device.pair.list", Scope: rpc.Pairing, Summary: "List paired and waiting devices"}
	ApproveMethod = rpc.Method[Decision, Answer]{Name: "device.pair.approve", Scope: rpc.Pairing, Summary: "Pair a waiting device"}
	RejectMethod  = rpc.Method[Decision, Answer]{Name: "device.pair.reject", Scope: rpc.Pairing, Summary: "Turn a waiting device away"}
	RemoveMethod  = rpc.Method[Ref, Change]{Name: "device.pair.remove", Scope: rpc.Pairing, Summary: "Lock a device out and forget it"}
	RotateMethod  = rpc.Method[Ref, Change]{Name: "device.token.rotate", Scope: rpc.Pairing, Summary: "Replace a device's token"}
	RevokeMethod  = rpc.Method[Ref, Change]{Name: "device.token.revoke", Scope: rpc.Pairing, Summary: "Lock a device out and keep its record"}
)

// Waiting returns a request as clients see it.
func Waiting(q store.DeviceRequest) PendingDevice {
	return PendingDevice{q.Code, q.DeviceProfile, Operator, q.Created.UnixMilli(), ""}
}

// Feature returns the device methods.
func Feature(env *feature.Env, nodes *machine.Registry) feature.Feature {
	return feature.Feature{Methods: func(table rpc.Table) { serve(table, env.DB, nodes) }}
}

func serve(table rpc.Table, db *store.DB, nodes *machine.Registry) {
	ListMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (list List, err error) {
		pending, pendingErr := Pending(db.Reader)
		for _, q := range pending {
			list.Pending = append(list.Pending, Waiting(q))
		}
		paired, err := db.Devices()
		for _, d := range paired {
			list.Paired = append(list.Paired, PairedDevice{d.DeviceProfile, Operator, rpc.Millis(d.Approved), rpc.Millis(d.LastSeen), d.Revoked(), ""})
		}
		return list, errors.Join(err, pendingErr, list.addNodes(nodes))
	})
	ApproveMethod.Serve(table, feature.InTx(db, decideDevice(nodes, true, "approved")))
	RejectMethod.Serve(table, feature.InTx(db, decideDevice(nodes, false, "rejected")))
	RemoveMethod.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p Ref) (Change, error) {
		if meansNode(tx.Reader, nodes, p) {
			n, err := nodes.Remove(tx, caller.User(), p.ID)
			return Change{ID: n.ID, Role: wire.Role, Revoked: time.Now().UnixMilli()}, err
		}
		return lockOut((*store.Tx).DeleteDevice, "removed")(tx, caller, p)
	}))
	RevokeMethod.Serve(table, feature.InTx(db, lockOut((*store.Tx).RevokeDeviceToken, "token_revoked")))
	RotateMethod.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p Ref) (Change, error) {
		d, err := ownDevice(tx, caller, p)
		if err == nil {
			err = tx.RevokeDeviceToken(d.ID)
		}
		if err != nil {
			return Change{}, err
		}
		d.Scopes = rpc.Scopes(d.Scopes).Grant(p.Scopes)
		token, err := Issue(tx, d.DeviceProfile, caller.User())
		return Change{ID: d.ID, Role: Operator, Token: token, Scopes: d.Scopes, Rotated: time.Now().UnixMilli()}, err
	}))
}

func decideDevice(nodes *machine.Registry, approve bool, what string) func(*store.Tx, rpc.Caller, Decision) (Answer, error) {
	return func(tx *store.Tx, caller rpc.Caller, p Decision) (Answer, error) {
		if nodes.HasCode(p.Code) {
			d, err := nodes.Decide(tx, caller.User(), p.Code, approve)
			return Answer{d.Code, d.ID, nodeProfile(d.Node)}, err
		}
		q, err := Request(tx.Reader, p.Code)
		q.Scopes = rpc.Scopes(q.Scopes).Grant(p.Scopes)
		if err == nil && approve {
			err = needAll(caller, q.Scopes)
			if len(q.Scopes) == 0 {
				err = &rpc.Error{Code: rpc.InvalidParams, Message: "That would leave the device no scope. Name one that it asked for, such as operator.read."}
			}
		}
		if err != nil {
			return Answer{}, err
		}
		return Answer{q.Code, q.ID, q.DeviceProfile},
			errors.Join(tx.DecideDevice(store.DeviceDecision{DeviceRequest: q, Approved: approve}), Audit(tx, what, caller.User(), q.DeviceProfile))
	}
}

func lockOut(change func(*store.Tx, string) error, what string) func(*store.Tx, rpc.Caller, Ref) (Change, error) {
	return func(tx *store.Tx, caller rpc.Caller, p Ref) (Change, error) {
		d, err := ownDevice(tx, caller, p)
		if err != nil {
			return Change{}, err
		}
		return Change{ID: d.ID, Role: Operator, Revoked: time.Now().UnixMilli()},
			errors.Join(change(tx, d.ID), Audit(tx, what, caller.User(), d.DeviceProfile), tx.ReviewAccess(caller.User()))
	}
}

func ownDevice(tx *store.Tx, caller rpc.Caller, p Ref) (store.Device, error) {
	if p.Role == wire.Role {
		return store.Device{}, turn.Notice("A node's token is not managed by itself. Lock the node out with `chela nodes remove`.")
	}
	d, err := Find(tx.Reader, p.ID)
	if err != nil {
		return d, err
	}
	return d, needAll(caller, d.Scopes)
}

func needAll(caller rpc.Caller, scopes []string) error {
	for _, scope := range scopes {
		if err := caller.Need(scope); err != nil {
			return err
		}
	}
	return nil
}
