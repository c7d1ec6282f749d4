package channel

import (
	"fmt"

	"github.com/chela-agent/chela/internal/store"
)

// menuKey holds the commands that the service was last given.
const menuKey = "command menu"

// StoredState is a [chat.State] in the database.
type StoredState struct {
	DB               *store.DB
	Service, Account string
}

func (s StoredState) slot(key string) store.State[string] {
	return store.State[string](fmt.Sprintf("channel %q %q %s", s.Service, s.Account, key))
}

// Get implements [chat.State].
func (s StoredState) Get(key string) (string, error) { return s.slot(key).Get(s.DB.Reader) }

// Set implements [chat.State].
func (s StoredState) Set(key, value string) error {
	return s.DB.Update(func(tx *store.Tx) error { return s.slot(key).Set(tx, value) })
}
