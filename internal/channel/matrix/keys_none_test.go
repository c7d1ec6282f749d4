//go:build !goolm

package matrix

import (
	"testing"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/matrixtest"
	"github.com/chela-agent/chela/internal/testkit/services"
)

func TestABuildWithoutEncryptionSaysSo(t *testing.T) {
	w := newWorld(t, matrixtest.URL(services.Start(t, "synapse")))
	bot, _, _ := w.listen(&w.state)
	w.encrypted = true
	room := w.room()
	for range 2 {
		_, err := w.person.SendMessageEvent(t.Context(), room, event.EventEncrypted, &event.EncryptedEventContent{Algorithm: id.AlgorithmMegolmV1, MegolmCiphertext: []byte("AAAA")})
		require.NoError(t, err)
	}
	require.Equal(t, []string{noEncryption}, w.person.Await(room, w.bot.UserID, 1))
	_, err := bot.Send(t.Context(), chat.Address{Chat: room.String()}, bot.Split("a secret")[0])
	require.ErrorAs(t, err, new(*chat.PermanentError))
	for _, said := range w.person.Await(room, w.bot.UserID, 1) {
		require.Equal(t, noEncryption, said)
	}
}
