package feature

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAValueLastsForAsLongAsItsSettings(t *testing.T) {
	var events []string
	build := func(previous *Cache, settings string) *Cache {
		env := &Env{Cache: NewCache(previous)}
		require.Equal(t, settings, Reuse(env, "browser", settings, func() (string, func() error) {
			events = append(events, "open "+settings)
			return settings, func() error {
				events = append(events, "close "+settings)
				return nil
			}
		}))
		return env.Cache
	}
	first := build(nil, "a")
	same := build(first, "a")
	require.NoError(t, first.Close(same))
	refused := build(same, "b")
	require.NoError(t, refused.Close(same))
	changed := build(same, "c")
	require.NoError(t, same.Close(changed))
	require.NoError(t, changed.Close(nil))
	require.Equal(t, []string{"open a", "open b", "close b", "open c", "close a", "close c"}, events)
}

func TestASetStartsInOrderAndClosesInReverse(t *testing.T) {
	var events []string
	note := func(text string) { events = append(events, text) }
	s := NewSet()
	for _, name := range []string{"a", "b"} {
		require.NoError(t, s.Add(Feature{
			Commands: []Command{{Name: name}},
			Start: func() error {
				note("start " + name)
				return errors.New(name + " failed")
			},
			Serve: func(context.Context) { t.Error("only a gateway serves") },
			Close: func(context.Context) { note("close " + name) },
		}))
	}
	require.EqualError(t, s.Start(), "a failed\nb failed")
	s.Run(false)()
	s.Close(t.Context())
	require.Equal(t, []string{"start a", "start b", "close b", "close a"}, events)
	require.ErrorContains(t, s.Add(Feature{Commands: []Command{{Name: "a"}}}), "already a command /a")
	require.Error(t, CheckCommand(HelpCommand, nil))
}
