//go:build goolm

package matrixtest

import (
	"context"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/crypto"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"
)

// A Device is a user's end-to-end encryption.
type Device struct {
	// Sending calls only Encrypt, so this may stay nil.
	mautrix.CryptoHelper
	// Withhold keeps keys from others, until Share.
	Withhold bool

	user    *User
	machine *crypto.OlmMachine
	since   string
}

// Encrypt makes the user encrypt all that they post.
func (u *User) Encrypt() *Device {
	state := alwaysEncrypted{mautrix.NewMemoryStateStore()}
	d := &Device{user: u, machine: crypto.NewOlmMachine(u.Client, &u.Log, crypto.NewMemoryStore(nil), state)}
	require.NoError(u.t, d.machine.Load(u.t.Context()))
	require.NoError(u.t, d.machine.ShareKeys(u.t.Context(), -1))
	u.t.Cleanup(d.machine.Destroy)
	u.StateStore, u.Crypto = state, d
	u.decrypt = func(e *event.Event) (*event.Event, error) {
		if opened, err := d.machine.DecryptMegolmEvent(u.t.Context(), e); err == nil {
			return opened, nil
		}
		d.sync()
		return d.machine.DecryptMegolmEvent(u.t.Context(), e)
	}
	return d
}

func (d *Device) sync() {
	batch, err := d.user.FullSyncRequest(d.user.t.Context(), mautrix.ReqSync{Since: d.since, FilterID: `{"room":{"rooms":[]}}`})
	require.NoError(d.user.t, err)
	d.machine.ProcessSyncResponse(d.user.t.Context(), batch, d.since)
	d.since = batch.NextBatch
}

// Encrypt implements [mautrix.CryptoHelper], with a new key for each message.
func (d *Device) Encrypt(ctx context.Context, room id.RoomID, kind event.Type, content any) (*event.EncryptedEventContent, error) {
	members, err := d.user.Members(ctx, room)
	require.NoError(d.user.t, err)
	var readers []id.UserID
	for _, e := range members.Chunk {
		if user := id.UserID(e.GetStateKey()); !d.Withhold || user == d.user.UserID {
			readers = append(readers, user)
		}
	}
	_, err = d.machine.FetchKeys(ctx, readers, true)
	require.NoError(d.user.t, err)
	require.NoError(d.user.t, d.machine.CryptoStore.RemoveOutboundGroupSession(ctx, room))
	require.NoError(d.user.t, d.machine.ShareGroupSession(ctx, room, readers))
	out, err := d.machine.CryptoStore.GetOutboundGroupSession(ctx, room)
	require.NoError(d.user.t, err)
	// This caches the key as it is before the message advances it.
	out.ShareContent()
	return d.machine.EncryptMegolmEvent(ctx, room, kind, content)
}

// Share sends someone the key of the last message in a room.
func (d *Device) Share(room id.RoomID, with *User) {
	ctx, t := d.user.t.Context(), d.user.t
	out, err := d.machine.CryptoStore.GetOutboundGroupSession(ctx, room)
	require.NoError(t, err)
	device, err := d.machine.GetOrFetchDevice(ctx, with.UserID, with.DeviceID)
	require.NoError(t, err)
	require.NoError(t, d.machine.SendEncryptedToDevice(ctx, device, event.ToDeviceRoomKey, out.ShareContent()))
}

type alwaysEncrypted struct{ mautrix.StateStore }

func (alwaysEncrypted) IsEncrypted(context.Context, id.RoomID) (bool, error) { return true, nil }

func (alwaysEncrypted) GetEncryptionEvent(context.Context, id.RoomID) (*event.EncryptionEventContent, error) {
	return &event.EncryptionEventContent{Algorithm: id.AlgorithmMegolmV1}, nil
}

func (alwaysEncrypted) GetHistoryVisibility(context.Context, id.RoomID) (*event.HistoryVisibilityEventContent, error) {
	return &event.HistoryVisibilityEventContent{HistoryVisibility: event.HistoryVisibilityShared}, nil
}

func (alwaysEncrypted) FindSharedRooms(context.Context, id.UserID) ([]id.RoomID, error) {
	return nil, nil
}
