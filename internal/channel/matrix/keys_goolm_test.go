//go:build goolm

package matrix

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/matrixtest"
	"github.com/chela-agent/chela/internal/testkit/services"
)

func TestEncryptedWithSynapse(t *testing.T) {
	t.Parallel()
	url := matrixtest.URL(services.Start(t, "synapse"))
	encrypted := func(t *testing.T) (*world, *matrixtest.Device) {
		w := newWorld(t, url)
		w.encrypted = true
		return w, w.person.Encrypt()
	}
	t.Run("conformance", func(t *testing.T) {
		channeltest.Run(t, func(t *testing.T) channeltest.Driver { w, _ := encrypted(t); return w.driver() })
	})
	t.Run("a message waits for its key, across a restart", func(t *testing.T) {
		w, device := encrypted(t)
		_, next, stop := w.listen(&w.state)
		room, other := w.room(), w.room()
		device.Withhold = true
		w.person.Say(room, "late")
		device.Withhold = false
		w.person.Say(other, "prompt")
		require.Equal(t, "prompt", next().Text)
		w.room()
		stop()
		device.Share(room, w.bot)
		_, next, _ = w.listen(&w.state)
		require.Equal(t, "late", next().Text)
	})
	t.Run("the largest chunk fits, and a quoted preview is its last edit", func(t *testing.T) {
		w, _ := encrypted(t)
		bot, next, _ := w.listen(&w.state)
		room := w.room()
		w.person.Say(room, "hello")
		at := next().Address
		sent, err := bot.Send(t.Context(), at, bot.Split("draft")[0])
		require.NoError(t, err)
		chunk := bot.Split(awkward())[0]
		require.NoError(t, bot.Edit(t.Context(), at, sent, chunk))
		_, eventID, _ := strings.Cut(string(sent), " ")
		w.person.Post(room, &event.MessageEventContent{MsgType: event.MsgText, Body: "why?", RelatesTo: (&event.RelatesTo{}).SetReplyTo(id.EventID(eventID))})
		m := next()
		require.True(t, m.Quote.Own && m.Mentioned)
		require.Equal(t, chunk.Plain, m.Quote.Text)
	})
	t.Run("another client's token is refused", func(t *testing.T) {
		w, _ := encrypted(t)
		w.bot.Encrypt()
		_, err := w.connect(&w.state).Check(t.Context())
		require.ErrorIs(t, err, errForeignKeys)
	})
}
