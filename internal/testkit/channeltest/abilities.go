package channeltest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
)

// RequireAbilities checks that a [chat.Selective] has all that one can have, or else none of it. The
// suite alone would skip what is missing.
func RequireAbilities(t *testing.T, c chat.Channel, all bool) {
	t.Helper()
	for name, has := range map[string]bool{
		"Keypad": can[chat.Keypad](c), "Uploader": can[chat.Uploader](c), "Fetcher": can[chat.Fetcher](c), "Typist": can[chat.Typist](c),
		"Editor": can[chat.Editor](c), "Previewer": can[chat.Previewer](c), "Reactor": can[chat.Reactor](c),
	} {
		require.Equal(t, all, has, name)
	}
}

func can[T any](c chat.Channel) bool {
	_, has := chat.As[T](c)
	return has
}
