//go:build !goolm

package matrix

import (
	"context"
	"errors"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"
)

const encrypts = false

var errNoEncryption = errors.New("this build has no end-to-end encryption; use `make build`")

// keys is what a build without encryption has in place of it.
type keys struct{ bot *Bot }

func (*keys) check(context.Context) error                            { return nil }
func (*keys) hold(context.Context) (release func(), err error)       { return func() {}, nil }
func (*keys) processSync(context.Context, *mautrix.RespSync, string) {}
func (*keys) rotate(context.Context, id.RoomID) error                { return nil }

func (*keys) decrypt(context.Context, *event.Event) (*event.Event, error) {
	return nil, errNoEncryption
}

func (*keys) encrypt(context.Context, *room, *event.Content) (*event.EncryptedEventContent, error) {
	return nil, errNoEncryption
}
