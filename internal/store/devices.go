package store

import (
	"crypto/subtle"
	"time"
)

// A DeviceProfile is what a device says of itself, and the scopes that it asks for or has.
type DeviceProfile struct {
	// ID is the hex SHA-256 of the raw Ed25519 key, and PublicKey that key in unpadded base64url.
	ID         string   `json:"deviceId"`
	PublicKey  string   `json:"publicKey"`
	Name       string   `json:"displayName,omitzero"`
	Platform   string   `json:"platform,omitzero"`
	ClientID   string   `json:"clientId,omitzero"`
	ClientMode string   `json:"clientMode,omitzero"`
	RemoteIP   string   `json:"remoteIp,omitzero"`
	Scopes     []string `json:"scopes"`
}

// A Device is paired. Only the hash of its token is stored.
type Device struct {
	DeviceProfile
	Approved, LastSeen time.Time
	tokenHash          string
}

const revokedToken = "revoked"

// AwaitsToken reports whether the device has yet to collect its first token.
func (d Device) AwaitsToken() bool { return d.tokenHash == "" }

// Revoked reports whether the device's token was withdrawn.
func (d Device) Revoked() bool { return d.tokenHash == revokedToken }

// Holds reports whether token is the device's.
func (d Device) Holds(token string) bool {
	return subtle.ConstantTimeCompare([]byte(tokenHash(token)), []byte(d.tokenHash)) == 1
}

// A DeviceRequest asks for a pairing.
type DeviceRequest struct {
	DeviceProfile
	Code    string
	Created time.Time
}

// A DeviceDecision is the end of a [DeviceRequest].
type DeviceDecision struct {
	DeviceRequest
	Approved bool
}

// The topics of devices.
var (
	DeviceAsked   = Topic[DeviceRequest]{"device asked"}
	DeviceDecided = Topic[DeviceDecision]{"device decided"}
	// DeviceLockedOut names a device whose token no longer holds.
	DeviceLockedOut = Topic[string]{"device locked out"}
)

const selectDevice = `SELECT profile, token_hash, approved_at, last_seen_at FROM devices `

func deviceColumns(d *Device) []any {
	return []any{asJSON{&d.DeviceProfile}, &d.tokenHash, asTime{&d.Approved}, asTime{&d.LastSeen}}
}

// Device returns a paired device, or [ErrNotFound].
func (r Reader) Device(id string) (Device, error) {
	return one(r, deviceColumns, selectDevice+`WHERE id = ?`, id)
}

// Devices lists the paired devices, oldest first.
func (r Reader) Devices() ([]Device, error) {
	return list(r, deviceColumns, selectDevice+`ORDER BY approved_at, id`)
}

// PairDevice stores a device with its token, in place of what was known of it. With
// an empty token, the device gets one when it next connects.
func (tx *Tx) PairDevice(p DeviceProfile, token string) error {
	if token != "" {
		token = tokenHash(token)
	}
	return tx.exec(`
		INSERT INTO devices (id, profile, token_hash, approved_at) VALUES (?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET profile = excluded.profile, token_hash = excluded.token_hash`, p.ID, asJSON{p}, token, tx.now)
}

// SeeDevice notes that a device has connected.
func (tx *Tx) SeeDevice(id string) error {
	return tx.exec(`UPDATE devices SET last_seen_at = ? WHERE id = ?`, tx.now, id)
}

// RevokeDeviceToken locks a device out and keeps its record.
func (tx *Tx) RevokeDeviceToken(id string) error {
	DeviceLockedOut.Announce(tx, id)
	return tx.exec(`UPDATE devices SET token_hash = ? WHERE id = ?`, revokedToken, id)
}

// DeleteDevice locks a device out and forgets it.
func (tx *Tx) DeleteDevice(id string) error {
	DeviceLockedOut.Announce(tx, id)
	return tx.exec(`DELETE FROM devices WHERE id = ?`, id)
}

// DeviceRequests returns the requests made after a time, oldest first.
func (r Reader) DeviceRequests(after time.Time) ([]DeviceRequest, error) {
	return list(r, func(q *DeviceRequest) []any { return []any{asJSON{&q.DeviceProfile}, &q.Code, asTime{&q.Created}} },
		`SELECT profile, code, created_at FROM device_requests WHERE created_at > ? ORDER BY created_at, code`, after.UnixMilli())
}

// AddDeviceRequest stores a request, and forgets those made up to a time.
func (tx *Tx) AddDeviceRequest(q DeviceRequest, expired time.Time) error {
	if err := tx.exec(`DELETE FROM device_requests WHERE created_at <= ?`, expired.UnixMilli()); err != nil {
		return err
	}
	DeviceAsked.Announce(tx, q)
	return tx.exec(`INSERT INTO device_requests (code, device, profile, created_at) VALUES (?, ?, ?, ?)`, q.Code, q.ID, asJSON{q.DeviceProfile}, q.Created.UnixMilli())
}

// DecideDevice ends a request, and pairs its device if it is approved.
func (tx *Tx) DecideDevice(d DeviceDecision) error {
	DeviceDecided.Announce(tx, d)
	if err := tx.exec(`DELETE FROM device_requests WHERE code = ?`, d.Code); err != nil || !d.Approved {
		return err
	}
	return tx.PairDevice(d.DeviceProfile, "")
}
