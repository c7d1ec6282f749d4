package channel

import "context"

// A Linker is a [chat.Channel] that is a linked device of someone's phone. Its keys come from the
// scanning of a QR code, and not from the config.
type Linker interface {
	// Linked reports whether this machine has the keys.
	Linked() bool
	// Link fetches what the channel needs, shows each code until one is scanned, and returns the
	// [chat.Sender.ID] of the phone. An account that is linked already shows none.
	Link(ctx context.Context, show func(code string) error) (id string, err error)
	// AwaitLink returns once Link has succeeded, in any process, since Listen last began.
	AwaitLink(ctx context.Context) error
	// Unlink deletes the keys, and reports whether the service could be told.
	Unlink(ctx context.Context) (told bool, err error)
}

// LinkedSettings are the [Settings] of a [Linker]. They have no secret by which to tell an account
// from keys that are only there to be inherited.
type LinkedSettings interface {
	// WasLinked reports whether they have what linking saves.
	WasLinked() bool
}
