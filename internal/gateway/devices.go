package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

// Operator is the one role of OpenClaw's protocol that Chela has.
const Operator = "operator"

// The parameters and results of the device methods.
type (
	// PendingDevice is a request to be paired. Its id is the code that the device shows.
	PendingDevice struct {
		Code string `json:"requestId"`
		store.DeviceProfile
		Role  string `json:"role"`
		Asked int64  `json:"ts"`
	}
	// PairedDevice is a device that the owner has approved.
	PairedDevice struct {
		store.DeviceProfile
		Role     string `json:"role"`
		Approved int64  `json:"approvedAtMs"`
		LastSeen int64  `json:"lastSeenAtMs,omitzero"`
		Revoked  bool   `json:"revoked"`
	}
	// DeviceList is the result of [DevicesList].
	DeviceList struct {
		Pending []PendingDevice `json:"pending"`
		Paired  []PairedDevice  `json:"paired"`
	}
	// DeviceCode names a request. Scopes, if given, narrow what an approval grants.
	DeviceCode struct {
		Code   string   `json:"requestId"`
		Scopes []string `json:"scopes,omitempty"`
	}
	// DeviceRef names a paired device by the start of its id. Scopes, if given, narrow
	// those of a rotated token.
	DeviceRef struct {
		ID     string   `json:"deviceId"`
		Role   string   `json:"role,omitzero"`
		Scopes []string `json:"scopes,omitempty"`
	}
	// DeviceAnswer is how a request was answered.
	DeviceAnswer struct {
		Code   string              `json:"requestId"`
		ID     string              `json:"deviceId"`
		Device store.DeviceProfile `json:"device"`
	}
	// DeviceChange is what became of a paired device.
	DeviceChange struct {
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
	DevicesList    = rpc.Method[rpc.None, DeviceList]{Name: "device.pair.list", Scope: rpc.Pairing, Summary: "List paired and waiting devices"}
	DevicesApprove = rpc.Method[DeviceCode, DeviceAnswer]{Name: "device.pair.approve", Scope: rpc.Pairing, Summary: "Pair a waiting device"}
	DevicesReject  = rpc.Method[DeviceCode, DeviceAnswer]{Name: "device.pair.reject", Scope: rpc.Pairing, Summary: "Turn a waiting device away"}
	DevicesRemove  = rpc.Method[DeviceRef, DeviceChange]{Name: "device.pair.remove", Scope: rpc.Pairing, Summary: "Lock a device out and forget it"}
	DevicesRotate  = rpc.Method[DeviceRef, DeviceChange]{Name: "device.token.rotate", Scope: rpc.Pairing, Summary: "Replace a device's token"}
	DevicesRevoke  = rpc.Method[DeviceRef, DeviceChange]{Name: "device.token.revoke", Scope: rpc.Pairing, Summary: "Lock a device out and keep its record"}
)

// Waiting returns a request as clients see it.
func Waiting(q store.DeviceRequest) PendingDevice {
	return PendingDevice{q.Code, q.DeviceProfile, Operator, q.Created.UnixMilli()}
}

// ServeDevices adds the device methods.
func ServeDevices(table rpc.Table, db *store.DB) {
	DevicesList.Serve(table, func(context.Context, rpc.Caller, rpc.None) (list DeviceList, err error) {
		pending, pendingErr := device.Pending(db.Reader)
		for _, q := range pending {
			list.Pending = append(list.Pending, Waiting(q))
		}
		paired, err := db.Devices()
		for _, d := range paired {
			list.Paired = append(list.Paired, PairedDevice{d.DeviceProfile, Operator, millis(d.Approved), millis(d.LastSeen), d.Revoked()})
		}
		return list, errors.Join(err, pendingErr)
	})
	DevicesApprove.Serve(table, inTx(db, decideDevice(true, "approved")))
	DevicesReject.Serve(table, inTx(db, decideDevice(false, "rejected")))
	DevicesRemove.Serve(table, inTx(db, lockOut((*store.Tx).DeleteDevice, "removed")))
	DevicesRevoke.Serve(table, inTx(db, lockOut((*store.Tx).RevokeDeviceToken, "token_revoked")))
	DevicesRotate.Serve(table, inTx(db, func(tx *store.Tx, caller rpc.Caller, p DeviceRef) (DeviceChange, error) {
		d, err := ownDevice(tx, caller, p)
		if err == nil {
			err = tx.RevokeDeviceToken(d.ID)
		}
		if err != nil {
			return DeviceChange{}, err
		}
		d.Scopes = rpc.Scopes(d.Scopes).Grant(p.Scopes)
		token, err := device.Issue(tx, d.DeviceProfile, caller.User())
		return DeviceChange{ID: d.ID, Role: Operator, Token: token, Scopes: d.Scopes, Rotated: time.Now().UnixMilli()}, err
	}))
}

func decideDevice(approve bool, what string) func(*store.Tx, rpc.Caller, DeviceCode) (DeviceAnswer, error) {
	return func(tx *store.Tx, caller rpc.Caller, p DeviceCode) (DeviceAnswer, error) {
		q, err := device.Request(tx.Reader, p.Code)
		q.Scopes = rpc.Scopes(q.Scopes).Grant(p.Scopes)
		if err == nil && approve {
			err = needAll(caller, q.Scopes)
			if len(q.Scopes) == 0 {
				err = &rpc.Error{Code: rpc.InvalidParams, Message: "That would leave the device no scope. Name one that it asked for, such as operator.read."}
			}
		}
		if err != nil {
			return DeviceAnswer{}, err
		}
		return DeviceAnswer{q.Code, q.ID, q.DeviceProfile},
			errors.Join(tx.DecideDevice(store.DeviceDecision{DeviceRequest: q, Approved: approve}), device.Audit(tx, what, caller.User(), q.DeviceProfile))
	}
}

func lockOut(change func(*store.Tx, string) error, what string) func(*store.Tx, rpc.Caller, DeviceRef) (DeviceChange, error) {
	return func(tx *store.Tx, caller rpc.Caller, p DeviceRef) (DeviceChange, error) {
		d, err := ownDevice(tx, caller, p)
		if err != nil {
			return DeviceChange{}, err
		}
		return DeviceChange{ID: d.ID, Role: Operator, Revoked: time.Now().UnixMilli()},
			errors.Join(change(tx, d.ID), device.Audit(tx, what, caller.User(), d.DeviceProfile))
	}
}

func ownDevice(tx *store.Tx, caller rpc.Caller, p DeviceRef) (store.Device, error) {
	d, err := device.Find(tx.Reader, p.ID)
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

// millis is zero for the zero time.
func millis(t time.Time) int64 { return max(t.UnixMilli(), 0) }
