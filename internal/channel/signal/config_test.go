package signal

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAnOwnersNumberIsHeardOnlyInNoteToSelf(t *testing.T) {
	for account, want := range map[string]bool{"+15550000001": true, "+15550000002": false} {
		c := &Config{Account: account}
		c.UserRoles = map[string]turn.Role{"signal:+1 555 000 0001": turn.Owner}
		bot, err := c.Connect(channel.Link{})
		require.NoError(t, err)
		require.Equal(t, want, bot.(*Bot).options.SelfChat)
		_, err = bot.(*Bot).FindUser(t.Context(), account)
		require.Equal(t, want, err == nil, "only then can the number itself be the owner")
		_, err = bot.(*Bot).FindUser(t.Context(), "07700 900123")
		require.ErrorContains(t, err, "country code")
	}
}
