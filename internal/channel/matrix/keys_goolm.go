//go:build goolm

package matrix

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.mau.fi/util/dbutil"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/crypto"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"
	_ "modernc.org/sqlite" // This registers the SQL driver.

	"github.com/chela-agent/chela/internal/chat"
)

const encrypts = true

// pickleKey is required by the store, and protects nothing: the file's permissions do.
const pickleKey = "chela"

// keys is the device's end-to-end encryption. Its store is open while someone holds it.
type keys struct {
	bot *Bot

	mu      sync.Mutex
	holders int
	db      *sql.DB
	machine *crypto.OlmMachine

	// sending keeps a room's key from changing between sharing and use.
	sending sync.Mutex
}

func (k *keys) path() string {
	sum := sha256.Sum256([]byte(k.bot.me().String() + " " + k.bot.api.DeviceID.String()))
	return filepath.Join(k.bot.KeyFolder, fmt.Sprintf("%x.db", sum[:8]))
}

func (k *keys) hold(ctx context.Context) (release func(), err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.holders == 0 {
		if err := k.open(ctx); err != nil {
			k.close()
			return nil, &chat.RetryError{Err: fmt.Errorf("cannot start encryption: %w", err)}
		}
	}
	k.holders++
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.holders--
		if k.holders == 0 {
			k.close()
		}
	}, nil
}

func (k *keys) close() {
	if k.machine != nil {
		k.machine.Destroy()
	}
	if k.db != nil {
		_ = k.db.Close() // Every write has been committed.
	}
	k.machine, k.db = nil, nil
}

func (k *keys) open(ctx context.Context) (err error) {
	if err := errors.Join(k.check(ctx), os.MkdirAll(k.bot.KeyFolder, 0o700)); err != nil {
		return err
	}
	k.db, err = sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(k.path())}).EscapedPath()+
		"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=foreign_keys(on)")
	if err != nil {
		return err
	}
	db, err := dbutil.NewWithDB(k.db, "sqlite3")
	if err != nil {
		return err
	}
	api := k.bot.api
	store := crypto.NewSQLCryptoStore(db, dbutil.NoopLogger, "", api.DeviceID, []byte(pickleKey))
	if err := store.DB.Upgrade(ctx); err != nil {
		return err
	}
	k.machine = crypto.NewOlmMachine(api, &api.Log, store, roomState{&k.bot.rooms})
	if err := k.machine.Load(ctx); err != nil {
		return err
	}
	published, err := k.published(ctx)
	if err != nil {
		return err
	} else if published != "" && published != k.machine.OwnIdentity().SigningKey {
		return errForeignKeys
	}
	if published == "" || !k.machine.GetAccount().Shared {
		return k.machine.ShareKeys(ctx, -1)
	}
	return nil
}

const errForeignKeys = chat.ElsewhereError("this token's device has encryption keys that Chela does not hold, such as another client's or node's; " +
	"log in again for a new token, as docs/channels/matrix.md shows")

// published returns the signing key that others know the device by, or "".
func (k *keys) published(ctx context.Context) (id.Ed25519, error) {
	api := k.bot.api
	found, err := api.QueryKeys(ctx, &mautrix.ReqQueryKeys{DeviceKeys: mautrix.DeviceKeysRequest{api.UserID: {api.DeviceID}}})
	if err != nil {
		return "", err
	}
	if device, ok := found.DeviceKeys[api.UserID][api.DeviceID]; ok {
		return device.Keys.GetEd25519(api.DeviceID), nil
	}
	return "", nil
}

// check finds a token that cannot encrypt, without making a store.
func (k *keys) check(ctx context.Context) error {
	if k.bot.api.DeviceID == "" {
		return errors.New("this token has no device, which encryption needs; log in with the password for one that has")
	}
	if _, err := os.Stat(k.path()); err == nil {
		return nil
	}
	published, err := k.published(ctx)
	if published != "" {
		return errForeignKeys
	}
	return err
}

// processSync takes a sync's keys and changes of devices. Like rotate and decrypt, it needs a hold.
func (k *keys) processSync(ctx context.Context, batch *mautrix.RespSync, since string) {
	k.machine.ProcessSyncResponse(ctx, batch, since)
}

// rotate gives a room a new key, which those who have left do not get.
func (k *keys) rotate(ctx context.Context, roomID id.RoomID) error {
	k.sending.Lock()
	defer k.sending.Unlock()
	return k.machine.CryptoStore.RemoveOutboundGroupSession(ctx, roomID)
}

func (k *keys) decrypt(ctx context.Context, e *event.Event) (*event.Event, error) {
	return k.machine.DecryptMegolmEvent(ctx, e)
}

func (k *keys) encrypt(ctx context.Context, r *room, content *event.Content) (*event.EncryptedEventContent, error) {
	release, err := k.hold(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	k.sending.Lock()
	defer k.sending.Unlock()
	sealed, err := k.machine.EncryptMegolmEvent(ctx, r.id, event.EventMessage, content)
	if !crypto.IsShareError(err) {
		return sealed, err
	}
	// The room's members may have changed since the last rotation.
	if r, err = k.bot.rooms.get(ctx, r.id); err != nil {
		return nil, err
	}
	if err := k.machine.ShareGroupSession(ctx, r.id, slices.Collect(maps.Keys(r.members))); err != nil {
		return nil, err
	}
	return k.machine.EncryptMegolmEvent(ctx, r.id, event.EventMessage, content)
}

// roomState is a [crypto.StateStore].
type roomState struct{ *rooms }

func (s roomState) IsEncrypted(ctx context.Context, roomID id.RoomID) (bool, error) {
	encryption, err := s.GetEncryptionEvent(ctx, roomID)
	return encryption != nil, err
}

// GetEncryptionEvent has no answer for a room that the bot is only invited to, whose keys may come already.
func (s roomState) GetEncryptionEvent(ctx context.Context, roomID id.RoomID) (*event.EncryptionEventContent, error) {
	r, err := s.get(ctx, roomID)
	if refused(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return r.encryption, nil
}

func (s roomState) GetHistoryVisibility(ctx context.Context, roomID id.RoomID) (*event.HistoryVisibilityEventContent, error) {
	r, err := s.get(ctx, roomID)
	if err != nil {
		return nil, err
	}
	return r.history, nil
}

func (s roomState) FindSharedRooms(ctx context.Context, user id.UserID) (ids []id.RoomID, err error) {
	shared, err := s.joined(ctx, func(r *room) bool { _, in := r.members[user]; return in && r.encryption != nil })
	for _, r := range shared {
		ids = append(ids, r.id)
	}
	return ids, err
}
