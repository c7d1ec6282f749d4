package store

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASubscriptionKeepsItsPlaceWhenItsListenersAreReplaced(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), FileName))
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	topic := NewTopic[string]("test")
	var heard []string
	named := func(name string) Listener { return topic.On(func(value string) { heard = append(heard, name+value) }) }
	announce := func(value string) {
		require.NoError(t, db.Update(func(tx *Tx) error {
			topic.Announce(tx, value)
			return nil
		}))
	}

	first, second := db.Subscribe(named("old")), db.Subscribe(named("other"))
	announce("1")
	first.Replace(named("new"))
	announce("2")
	second.Cancel()
	announce("3")
	require.Equal(t, []string{"old1", "other1", "new2", "other2", "new3"}, heard)
}
