package openclaw

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/store"
)

type device struct {
	store.DeviceProfile
	// Tokens are by role.
	Tokens map[string]struct {
		Token       string   `json:"token"`
		Scopes      []string `json:"scopes"`
		RevokedAtMs int64    `json:"revokedAtMs"`
	} `json:"tokens"`
}

func (im *importer) importDevices(context.Context) error {
	devices := map[string]device{}
	im.readJSON(&devices, "devices", "paired.json")
	for _, row := range im.state.rows("devices", `
		SELECT device_id, public_key, display_name, platform, client_id, client_mode, coalesce(tokens_json, '{}') FROM device_pairing_paired`) {
		d := device{DeviceProfile: store.DeviceProfile{ID: row[0], PublicKey: row[1], Name: row[2], Platform: row[3], ClientID: row[4], ClientMode: row[5]}}
		// A device whose tokens do not decode is reported below.
		_ = codec.Unmarshal([]byte(row[6]), &d.Tokens)
		devices[d.ID] = d
	}
	for _, id := range slices.Sorted(maps.Keys(devices)) {
		d := devices[id]
		grant := d.Tokens["operator"]
		key, _ := base64.RawURLEncoding.DecodeString(d.PublicKey)
		if sum := sha256.Sum256(key); len(key) != ed25519.PublicKeySize || hex.EncodeToString(sum[:]) != d.ID {
			im.skip("device "+id, "its key does not match its id; pair it again")
			continue
		} else if grant.Token == "" || grant.RevokedAtMs != 0 {
			im.skip("device "+id, "it is a node, which asks to be paired when it connects, or its token was revoked")
			continue
		}
		d.Scopes = grant.Scopes
		added, err := im.once("device", id, func(tx *store.Tx) (bool, error) {
			if _, err := tx.Device(d.ID); !errors.Is(err, store.ErrNotFound) {
				return false, err
			}
			return true, errors.Join(tx.PairDevice(d.DeviceProfile, grant.Token), tx.Audit(store.AuditRecord{Kind: "device.imported", Who: hostUser, What: d.ID}))
		})
		if added {
			im.Devices++
		} else if err != nil {
			return err
		}
	}
	return nil
}
